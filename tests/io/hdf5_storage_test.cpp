#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cmath>

#include "io/hdf5/storage/lzf.hpp"
#include "io/hdf5_files.hpp"

namespace shoal::test {
namespace {

using Hdf5Storage = Hdf5Files;

constexpr H5Z_filter_t counting_filter = 300;  // among the numbers that are kept for tests
std::atomic<Index> chunks_decoded = 0;

/// A matrix behind a filter that changes nothing, and counts its decodings.
void put_counted_chunks(const Hdf5Writer& file, const Shape& shape,
                        const std::vector<hsize_t>& chunk) {
    H5Z_class2_t filter{H5Z_CLASS_T_VERS, counting_filter, 1, 1, "tally"};
    filter.filter = [](unsigned flags, std::size_t, const unsigned*, std::size_t bytes,
                       std::size_t*, void**) {
        if ((flags & H5Z_FLAG_REVERSE) != 0) ++chunks_decoded;
        return bytes;
    };
    H5Zregister(&filter);
    const h5::Id creation = chunked(chunk);
    H5Pset_filter(creation, counting_filter, H5Z_FLAG_MANDATORY, 0, nullptr);
    file.put("X", H5T_NATIVE_DOUBLE, shape, counting(shape).data<double>(), creation);
}

TEST_F(Hdf5Storage, EveryNumberTypeAndByteOrder) {
    const h5::Id odd(H5Tcopy(H5T_STD_I32BE));
    H5Tset_precision(odd, 20);
    H5Tset_offset(odd, 3);
    const h5::Id zipped = chunked({2, 2});
    H5Pset_deflate(zipped, 4);
    const std::vector<std::pair<hid_t, Type>> types{{H5T_STD_I8LE, Type::i8},
                                                    {H5T_STD_U8BE, Type::u8},
                                                    {H5T_STD_I16BE, Type::i16},
                                                    {H5T_STD_U16LE, Type::u16},
                                                    {H5T_STD_I32LE, Type::i32},
                                                    {H5T_STD_U32BE, Type::u32},
                                                    {H5T_STD_I64BE, Type::i64},
                                                    {H5T_STD_U64LE, Type::u64},
                                                    {H5T_IEEE_F32LE, Type::f32},
                                                    {H5T_IEEE_F32BE, Type::f32},
                                                    {H5T_IEEE_F64LE, Type::f64},
                                                    {H5T_IEEE_F64BE, Type::f64},
                                                    {odd, Type::i32},
                                                    {H5T_NATIVE_LDOUBLE, Type::f64}};
    for (const auto& type : types) {
        for (const hid_t creation : {hid_t{H5P_DEFAULT}, hid_t{zipped}}) {
            write("d.h5", [&](const Hdf5Writer& file) {
                file.put("X", type.first, {3, 3}, counting({3, 3}).data<double>(), creation,
                         H5T_NATIVE_DOUBLE);
            });
            const auto source = open();
            const Field& field = source->layout().fields[0];
            EXPECT_EQ(field.type, type.second);
            EXPECT_EQ(field.narrow, field.type == Type::f32 || bytes_of(field.type) <= 2);
            EXPECT_THAT(columns_of(*source), ElementsAre("x0: 0,3,6", "x1: 1,4,7", "x2: 2,5,8"));
            EXPECT_THAT(matrix_of(*source, {0, 1, 2}, {1, 3}), ElementsAre(3, 4, 5, 6, 7, 8));
            EXPECT_THAT(matrix_of<float>(*source, {2, 0, 1}, {2, 3}), ElementsAre(8, 6, 7));
        }
    }
}

TEST_F(Hdf5Storage, Float16IsConvertedAsHdf5Would) {
    const h5::Id half(H5Tcopy(H5T_IEEE_F32LE));
    H5Tset_fields(half, 15, 10, 5, 0, 10);
    H5Tset_size(half, 2);
    H5Tset_ebias(half, 15);
    write("d.h5", [&](const Hdf5Writer& file) {
        file.put("X", half, {65536}, counting<std::uint16_t>({65536}).bytes().data());
    });
    const Vector expected = load("d.h5").at("X").to_vector<double>();
    const Vector values = matrix_of(*open(), {0}, {0, 65536});
    EXPECT_EQ(values[0x3C00], 1);
    EXPECT_TRUE(std::ranges::equal(values, expected, [](double a, double b) {
        return a == b || (std::isnan(a) && std::isnan(b));
    }));
}

TEST_F(Hdf5Storage, AChunkIsDecodedOnceAPass) {
    constexpr Index rows = 90'000;
    write("d.h5", [](const Hdf5Writer& file) { put_counted_chunks(file, {rows, 4}, {3000, 2}); });
    const auto source = open();
    const auto check_block = [&](Index first) {
        const Vector values = matrix_of(*source, {0, 1, 2, 3}, {first, first + 625});
        EXPECT_EQ(values, counting({625, 4}, 4.0 * static_cast<double>(first)).to_vector<double>());
    };
    chunks_decoded = 0;
    EXPECT_FALSE(team().for_each({0, 3}, [&](Index run) {
        for (Index row = 0; row < rows / 3; row += 625) check_block(run * rows / 3 + row);
    }));
    EXPECT_EQ(chunks_decoded, 60);
    EXPECT_EQ(source->cache_bytes(), 7 * 3000 * 4 * 8 + 2 * 3000 * 2 * 8);

    // One reader pauses within a chunk, while another goes through many.
    check_block(0);
    for (Index row = 30'000; row < rows; row += 625) check_block(row);
    chunks_decoded = 0;
    check_block(625);
    EXPECT_EQ(chunks_decoded, 0);
}

TEST_F(Hdf5Storage, AMissingFilterIsNamed) {
    write("d.h5", [](const Hdf5Writer& file) { put_counted_chunks(file, {4, 4}, {2, 2}); });
    H5Zunregister(counting_filter);
    EXPECT_THAT(refused(), AllOf(HasSubstr("d.h5:/X"), HasSubstr("tally (300)"),
                                 HasSubstr("HDF5_PLUGIN_PATH")));
}

TEST_F(Hdf5Storage, LzfChunksAreDecoded) {
    // 7 and 8 as they are, 3 bytes from 2 back, and 10 bytes from 1 back.
    const std::vector<std::uint8_t> stream{1, 7, 8, 0x20, 1, 0xE0, 1, 0};
    write("d.h5", [&](const Hdf5Writer& file) {
        // HDF5 would refuse to write with a filter that cannot encode.
        if (H5Zfilter_avail(32000) > 0) H5Zunregister(32000);
        const h5::Id creation = chunked({15});
        H5Pset_filter(creation, 32000, H5Z_FLAG_OPTIONAL, 0, nullptr);
        file.put("X", H5T_NATIVE_UINT8, {15}, nullptr, creation);
        const hsize_t corner = 0;
        H5Dwrite_chunk(h5::Id(H5Dopen2(file.id(), "X", H5P_DEFAULT)), H5P_DEFAULT, 0, &corner,
                       stream.size(), stream.data());
    });
    EXPECT_THAT(columns_of(*open()), ElementsAre("x0: 7,8,7,8,7,7,7,7,7,7,7,7,7,7,7"));
    EXPECT_FALSE(h5::lzf_length(std::span(stream).first(2)));
    EXPECT_FALSE(h5::lzf_length(std::span(stream).first(7)));
    EXPECT_FALSE(h5::lzf_length(std::span(stream).subspan(3)));
}

TEST_F(Hdf5Storage, TransposingReversesAllAxes) {
    write("d.h5", [](const Hdf5Writer& file) { file.put("X", counting({2, 3, 4})); });
    EXPECT_THAT(open()->layout().row_shape, ElementsAre(3, 4));
    const auto source = open({.transpose = true});
    EXPECT_THAT(source->layout().row_shape, ElementsAre(3, 2));
    EXPECT_THAT(matrix_of(*source, {0, 1, 2, 3, 4, 5}, {1, 2}), ElementsAre(1, 13, 5, 17, 9, 21));
}

TEST_F(Hdf5Storage, ALostVirtualSourceIsNamed) {
    write("a.h5", [](const Hdf5Writer& file) { file.put("v", counting({2}, 5.0)); });
    write("d.h5", [](const Hdf5Writer& file) {
        const h5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
        H5Pset_virtual(creation, h5::make_space({2}), "a.h5", "v", h5::make_space({2}));
        file.put("X", H5T_NATIVE_DOUBLE, {2}, nullptr, creation);
    });
    EXPECT_THAT(columns_of(*open()), ElementsAre("x0: 5,6"));
    write("a.h5", [](const Hdf5Writer& file) { file.put("w", counting({2})); });
    EXPECT_THAT(refused(), HasSubstr("a.h5 has no dataset v"));
    std::filesystem::remove("a.h5");
    EXPECT_THAT(refused(), HasSubstr("a.h5 is lost"));
}

TEST_F(Hdf5Storage, LockedFilesAndSourcesAreRead) {
    write("a.h5", [](const Hdf5Writer& file) { file.put("v", counting({4}, 5.0)); });
    write("d.h5", [](const Hdf5Writer& file) {
        const h5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
        const h5::Id to = h5::make_space({3});
        const h5::Id from = h5::make_space({4});
        h5::select_rows(to, {1, 3});
        h5::select_rows(from, {2, 4});
        H5Pset_virtual(creation, to, "a.h5", "v", from);
        const double fill = -1;
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &fill);
        file.put("X", H5T_NATIVE_DOUBLE, {3}, nullptr, creation);
    });
    for (const char* path : {"a.h5", "d.h5"}) {
        const int descriptor = ::open(path, O_RDONLY);
        ASSERT_EQ(flock(descriptor, LOCK_EX), 0);
        EXPECT_THAT(columns_of(*open()), ElementsAre("x0: -1,7,8"));
        close(descriptor);
    }
    write("a.h5", [](const Hdf5Writer& file) { file.put("v", counting({3})); });
    EXPECT_THAT(refused(), HasSubstr("a.h5:v has changed shape"));
}

TEST_F(Hdf5Storage, AVirtualDatasetMayGrowWithItsSource) {
    write("a.h5", [](const Hdf5Writer& file) { file.put("v", counting({3}, 5.0)); });
    write("d.h5", [](const Hdf5Writer& file) {
        const hsize_t zero = 0;
        const hsize_t one = 1;
        const hsize_t unlimited = H5S_UNLIMITED;
        const h5::Id space(H5Screate_simple(1, &one, &unlimited));
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &zero, nullptr, &one, &unlimited);
        const h5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
        H5Pset_virtual(creation, space, "a.h5", "v", space);
        const h5::Id dataset(H5Dcreate2(file.id(), "X", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT,
                                        creation, H5P_DEFAULT));
    });
    EXPECT_THAT(columns_of(*open()), ElementsAre("x0: 5,6,7"));
    std::filesystem::remove("a.h5");
    EXPECT_THAT(refused(), HasSubstr("a.h5 is lost"));
}

TEST_F(Hdf5Storage, ALinkToAnotherFileReadsThatFile) {
    write("a.h5", [](const Hdf5Writer& file) { file.put("v", counting({2}, 5.0)); });
    write("d.h5", [](const Hdf5Writer& file) {
        file.put("other", counting({100}));
        H5Lcreate_external("a.h5", "v", file.id(), "X", H5P_DEFAULT, H5P_DEFAULT);
    });
    EXPECT_THAT(columns_of(*open()), ElementsAre("x0: 5,6"));
}

TEST_F(Hdf5Storage, AbsurdAndCutFilesAreRefused) {
    write("d.h5", [](const Hdf5Writer& file) {
        const auto claim = [&](const std::string& path, const Shape& shape) {
            file.put(path, H5T_NATIVE_DOUBLE, shape, nullptr, chunked({1, 1, 1}));
        };
        claim("long", {most_rows + 1, 1, 1});
        claim("wide", {1, Index{1} << 32, Index{1} << 32});
        claim("vast", {most_rows, 1024, 1024});
        claim("blank", {Index{1} << 33, 2, 2});
        file.put("text", h5::text_type(longest_text + 1), {1}, nullptr);
        file.put("X", counting({1000, 4}));
    });
    EXPECT_THAT(refused({.dataset = "long"}), HasSubstr("limit of 17,592,186,044,416 rows"));
    EXPECT_THAT(refused({.dataset = "wide"}), HasSubstr("limit of 2,097,152 columns"));
    EXPECT_THAT(refused({.dataset = "vast"}), HasSubstr("no file can hold"));
    EXPECT_THAT(refused({.dataset = "blank"}), HasSubstr("no values were ever written"));
    EXPECT_THAT(refused({.dataset = "text"}), HasSubstr("past the limit"));
    std::filesystem::resize_file("d.h5", 20'000);
    EXPECT_THAT(refused(), HasSubstr("d.h5 is damaged, cut short"));
}

}  // namespace
}  // namespace shoal::test
