#include <zlib.h>

#include "io/gzip/gzip_files.hpp"
#include "io/source/file_kind.hpp"
#include "io/text_files.hpp"
#include "shoal/core/random.hpp"

namespace shoal::test {
namespace {

/// Each text becomes one member of the file.
void save_gzip(const std::string& path, const Texts& members) {
    world().on_root([&] {
        for (const std::string& text : members) {
            gzFile file = gzopen(path.c_str(), "ab1");
            gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
            gzclose(file);
        }
    });
}

std::string random_rows(Index count, Index seed) {
    const Random random(seed);
    std::string text;
    for (Index i = 0; i < count; ++i)
        text += fmt::format("{},\"w\n{}\"\n", random.uniform(2 * i), random.below(5, 2 * i + 1));
    return text;
}

}  // namespace

using ParallelFileKinds = InFolder;

TEST_F(ParallelFileKinds, GzipIsReadFromAnyPlaceInAnyOrder) {
    const Texts members{random_rows(30'000, 1), "", random_rows(50'000, 2)};
    const std::string whole = join(members, "");
    save_gzip("d.gz", members);
    gzip::FileIndex index = gzip::index_file("d.gz", 20'000);
    EXPECT_EQ(index.size, whole.size());
    EXPECT_GT(index.points.size(), 10);
    const gzip::GzipFiles files({std::move(index)}, 2);
    const Team team(alone(), 3);
    EXPECT_FALSE(team.for_each({0, 40}, [&](Index i) {
        std::string part(300'000, '\0');
        const Index offset = Random(3).below(std::ssize(whole) - std::ssize(part), i);
        files.read_at(0, offset, std::as_writable_bytes(std::span(part)));
        EXPECT_TRUE(part == whole.substr(offset, part.size())) << offset;
    }));
}

TEST_F(ParallelFileKinds, GzippedShardsGiveThePlainResult) {
    const std::string first = "x,word\n" + random_rows(60'000, 1);
    save_text("plain.csv", first + random_rows(9, 2) + random_rows(9, 3));
    save_gzip("a.csv.gz", {first});
    save_text("b.csv", "x,word\n" + random_rows(9, 2));
    save_gzip("c.csv.gz", {"x,wo", "rd\n" + random_rows(9, 3)});
    EXPECT_THAT(differences(result_of("describe a.csv.gz b.csv c.csv.gz --threads 2"),
                            result_of("describe plain.csv")),
                ElementsAre());
    save_text("notes.txt", "red fish\nblue fish\n");
    save_gzip("notes.txt.gz", {"red fish\nblue fish\n"});
    EXPECT_THAT(differences(result_of("index notes.txt.gz"), result_of("index notes.txt")),
                ElementsAre());
}

TEST_F(ParallelFileKinds, ADamagedGzipFileIsRefused) {
    save_gzip("d.csv.gz", {"x,word\n" + random_rows(5000, 1)});
    std::string bytes = text_of("d.csv.gz");
    save_text("short.csv.gz", bytes.substr(0, bytes.size() - 3));
    EXPECT_THAT(refusal("describe short.csv.gz"), HasSubstr("cut short"));
    bytes[bytes.size() - 6] ^= 1;  // in the checksum
    save_text("changed.csv.gz", bytes);
    EXPECT_THAT(refusal("describe changed.csv.gz"), HasSubstr("damaged gzip"));
}

TEST_F(ParallelFileKinds, ABinaryFileIsNamedAndNeverCalledText) {
    using namespace std::string_literals;
    const Vector numbers{0.1, 2, 3, 4};
    const std::string raw(reinterpret_cast<const char*>(numbers.data()), 32);
    save_text("first.csv", "a,b\n1,2\n");
    for (const auto& [start, name] : {std::pair{"\x93NUMPY"s, ".npy"},
                                      {"PK\3\4"s, "ZIP"},
                                      {"T\0\0\0CORD"s, "DCD"},
                                      {""s, "binary file"}}) {
        save_text("d.dat", start + raw);
        for (const char* line :
             {"describe d.dat", "describe first.csv d.dat", "index d.dat -o c.h5"})
            EXPECT_THAT(refusal(line), AllOf(HasSubstr(name), Not(HasSubstr("--encoding"))));
    }
    save_gzip("d.gz", {"\x93NUMPY" + raw});
    EXPECT_THAT(refusal("describe d.gz"), HasSubstr(".npy"));
    save_text("wide.csv", "a\0,\0b\0\n\0001\0,\0002\0\n\0"s);
    EXPECT_THAT(refusal("describe wide.csv"), HasSubstr("--encoding"));
    save_text("d.parquet", "PAR1" + raw);
    EXPECT_THAT(refusal("describe d.parquet"),
                HasSubstr(reads_parquet() ? "damaged" : "is a Parquet file"));
    EXPECT_EQ(run("--version").find("parquet") != std::string::npos, reads_parquet());
}

TEST_F(ParallelFileKinds, AFolderSaysWhatItLeavesOut) {
    world().on_root([] { std::filesystem::create_directories("parts/old"); });
    save_text("parts/a.csv", "x\n1\n");
    save_gzip("parts/a.csv.gz", {"x\n1\n"});
    save_gzip("parts/b.csv.gz", {"x\n3\n"});
    save_text("parts/c.xlsx", "PK");
    save_text("parts/README", "words");
    EXPECT_THAT(run("describe parts --quiet"),
                AllOf(HasSubstr("2 rows"), HasSubstr("without a.csv.gz, c.xlsx, old/\n")));
    EXPECT_THAT(run("describe parts"), HasSubstr("| parts/a.csv and 1 more file | 2 rows"));
}

TEST_F(ParallelFileKinds, AnOutputIsNotNamedForAnotherFormat) {
    save_text("d.csv", "x\n1\n2\n");
    for (const char* name : {"m.onnx", "m.H5AD", "m.nc", "m.csv.gz"}) {
        EXPECT_THAT(refusal(fmt::format("import d.csv -o {}", name)), HasSubstr("writes HDF5"));
        EXPECT_THAT(refusal(fmt::format("export d.csv -o {}", name)), HasSubstr("writes CSV"));
    }
}

}  // namespace shoal::test
