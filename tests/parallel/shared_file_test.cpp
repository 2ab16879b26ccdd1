#include "parallel/shared_file.hpp"

#include "shoal/core/random.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelSharedFile : public InFolder {
protected:
    static constexpr Index size = 40 * shared_page_bytes + 17;

    static std::string contents() {
        std::string text(size, '\0');
        for (Index i = 0; i < size; ++i) text[i] = static_cast<char>(1 + i % 251);
        return text;
    }

    /// The ranks take runs of very different lengths at random, and so often several in a row.
    static void write_runs(const std::string& path, SharedFile::Owners owners) {
        const std::string text = contents();
        const Random random(3);
        SharedFile file(world(), path, owners);
        for (Index first = 0, run = 0; first < size; ++run) {
            const Index length =
                std::min(size - first, 1 + random.below(run % 5 == 0 ? 200'000 : 30'000, 2 * run));
            if (random.below(world().size(), 2 * run + 1) == world().rank())
                file.write(first, std::as_bytes(std::span(text)).subspan(first, length));
            first += length;
            if (run % 50 == 49) world().agree_on(file.relieve());
        }
        world().agree_on(file.finish());
    }
};

TEST_F(ParallelSharedFile, EveryByteArrives) {
    write_runs("all", SharedFile::Owners::all);
    write_runs("root", SharedFile::Owners::root);
    EXPECT_TRUE(text_of("all") == contents() && text_of("root") == contents());
}

TEST_F(ParallelSharedFile, NoTwoRanksWriteToOnePage) {
    // With a file for each rank, it shows who has written where.
    write_runs(std::to_string(world().rank()), SharedFile::Owners::all);
    std::vector<Index> writers(ceil_div(size, shared_page_bytes));
    const File own = File::for_reading(std::to_string(world().rank()));
    for (Index page = 0; page < std::ssize(writers); ++page) {
        const std::string bytes = own.bytes_at(page * shared_page_bytes, shared_page_bytes);
        writers[page] = bytes.find_first_not_of('\0') == std::string::npos ? 0 : 1;
    }
    world().combine(writers, Communicator::Operation::sum);
    EXPECT_THAT(writers, testing::Each(1));
}

}  // namespace shoal::test
