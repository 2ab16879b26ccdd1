#include "io/hdf5/storage/filters.hpp"
#include "io/hdf5_files.hpp"

// Values that a file promises and cannot give.

namespace shoal::test {

using ParallelHdf5Absence = Hdf5Files;

TEST_F(ParallelHdf5Absence, WhatCannotBeOpenedIsNotReplaced) {
    write("d.h5", [](const Hdf5Writer& file) {
        H5Lcreate_external("moved.h5", "/data", file.id(), "X", H5P_DEFAULT, H5P_DEFAULT);
        file.put("/y", counting({2}));
        file.put("/g/a", counting({2}));
        H5Lcreate_soft("/gone", file.id(), "/g/b", H5P_DEFAULT, H5P_DEFAULT);
    });
    EXPECT_THAT(refused(), HasSubstr("moved.h5:/data"));
    EXPECT_THAT(refused({.dataset = "X/inner"}), HasSubstr("moved.h5"));
    EXPECT_THAT(refused({.wanted = {"X"}, .dataset = "y"}), HasSubstr("moved.h5"));
    EXPECT_THAT(refusal("describe d.h5 --dataset g"),
                AllOf(HasSubstr("/gone"), HasSubstr("--drop b")));
    EXPECT_THAT(run("describe d.h5 --dataset g --drop b"),
                HasSubstr("d.h5:/g | 2 rows x 1 column"));
}

TEST_F(ParallelHdf5Absence, OutsideStorageMustBeWhole) {
    write("d.h5", [](const Hdf5Writer& file) {
        const h5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
        H5Pset_external(creation, "a.bin", 0, 16);
        H5Pset_external(creation, "b.bin", 8, H5F_UNLIMITED);
        file.put("X", H5T_NATIVE_DOUBLE, {4}, counting({4}).bytes().data(), creation);
    });
    EXPECT_THAT(columns_of(*open()), ElementsAre("x0: 0,1,2,3"));
    world().agree([] {});
    world().on_root([] { std::filesystem::resize_file("b.bin", 16); });
    EXPECT_THAT(refused(), HasSubstr("b.bin, which is cut short"));
}

TEST_F(ParallelHdf5Absence, AFileIsReadBesideItsWriter) {
    // A copy keeps the marks that the writer has set, and is not open in this process.
    world().on_root([] {
        const h5::Id access = h5::file_access();
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_LATEST);
        const h5::Id file(H5Fcreate("live.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
        h5::write_array(file, "X", counting({3}), h5::writing("live.h5"));
        H5Fflush(file, H5F_SCOPE_GLOBAL);
        std::filesystem::copy_file("live.h5", "held.h5");
        H5Fstart_swmr_write(file);
        std::filesystem::copy_file("live.h5", "d.h5");
    });
    const auto source = open();
    EXPECT_THAT(columns_of(*source), ElementsAre("x0: 0,1,2"));
    EXPECT_THAT(source->layout().warnings, ElementsAre(HasSubstr("still being written")));
    EXPECT_THAT(refused({}, {"held.h5"}),
                AllOf(HasSubstr("being written"), Not(HasSubstr("damaged"))));
}

TEST_F(ParallelHdf5Absence, AChecksumShowsAChangedValue) {
    const Array values = counting<std::uint8_t>({31}, 'a');
    write("d.h5", [&](const Hdf5Writer& file) {
        const h5::Id creation = chunked({31});
        H5Pset_fletcher32(creation);
        file.put("X", H5T_NATIVE_UINT8, {31}, values.bytes().data(), creation);
    });
    std::string bytes = text_of("d.h5");
    const std::size_t first = bytes.find("abcdefg");
    EXPECT_EQ(
        h5::without_checksum(std::as_writable_bytes(std::span(bytes).subspan(first, 35))).size(),
        31);
    bytes[first + 30] = 0;
    save_text("d.h5", bytes);
    EXPECT_THAT(refused(), HasSubstr("damaged"));
}

TEST_F(ParallelHdf5Absence, EveryShapeOfChunkGivesTheSameRows) {
    const Shape shape{40'000, 2, 3};
    const Array values = counting(shape);
    const Vector expected(values.data<double>() + 6 * 999, values.data<double>() + values.size());
    for (const std::vector<hsize_t>& chunk : std::vector<std::vector<hsize_t>>{
             {1, 2, 3}, {40'000, 1, 1}, {7000, 2, 3}, {33'000, 2, 2}, {77, 1, 2}}) {
        for (const bool is_packed : {false, true}) {
            if (is_packed && chunk[0] == 1) continue;  // slow to write
            write("d.h5", [&](const Hdf5Writer& file) {
                const h5::Id creation = chunked(chunk);
                if (is_packed) H5Pset_shuffle(creation);
                if (is_packed) H5Pset_deflate(creation, 1);
                if (is_packed) H5Pset_fletcher32(creation);
                file.put("X", H5T_NATIVE_DOUBLE, shape, values.bytes().data(), creation);
            });
            EXPECT_TRUE(matrix_of(*open(), {0, 1, 2, 3, 4, 5}, {999, shape[0]}) == expected)
                << chunk[0];
        }
    }
}

}  // namespace shoal::test
