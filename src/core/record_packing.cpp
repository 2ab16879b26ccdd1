// The one file that instantiates Boost's archives.

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <streambuf>

#include "shoal/core/record.hpp"

namespace shoal {
namespace {

// Without Boost's header the bytes do not depend on its version, so a checkpoint outlives an
// upgrade.
constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;

class AppendingBuffer : public std::streambuf {
public:
    explicit AppendingBuffer(Bytes& bytes) : bytes_(bytes) {}

protected:
    std::streamsize xsputn(const char* text, std::streamsize count) override {
        const auto raw = std::as_bytes(std::span(text, count));
        bytes_.insert(bytes_.end(), raw.begin(), raw.end());
        return count;
    }

private:
    Bytes& bytes_;
};

class ViewingBuffer : public std::streambuf {
public:
    explicit ViewingBuffer(std::span<const std::byte> bytes) {
        char* first = const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
        setg(first, first, first + bytes.size());
    }
};

}  // namespace

Bytes pack_record(const Record& record) {
    Bytes bytes;
    AppendingBuffer buffer(bytes);
    boost::archive::binary_oarchive archive(buffer, archive_flags);
    archive << Index{std::ssize(record.entries())};
    for (const auto& [path, array] : record.entries()) {
        archive << path << static_cast<std::uint8_t>(array.type()) << array.shape();
        archive.save_binary(array.bytes().data(), array.bytes().size());
        for (const std::string& text : array.texts()) archive << text;
    }
    return bytes;
}

Record unpack_record(std::span<const std::byte> bytes) {
    ViewingBuffer buffer(bytes);
    boost::archive::binary_iarchive archive(buffer, archive_flags);
    Index count = 0;
    archive >> count;
    Record record;
    for (Index i = 0; i < count; ++i) {
        std::string path;
        std::uint8_t type = 0;
        Shape shape;
        archive >> path >> type >> shape;
        const auto is_absurd = [&](Index length) { return length < 0 || length > Index{1} << 44; };
        if (type > static_cast<std::uint8_t>(Type::text) || std::ranges::any_of(shape, is_absurd))
            throw std::runtime_error("a packed record has an unknown layout");
        Array array(static_cast<Type>(type), std::move(shape));
        archive.load_binary(array.bytes().data(), array.bytes().size());
        for (std::string& text : array.texts()) archive >> text;
        record.put(std::move(path), std::move(array));
    }
    return record;
}

}  // namespace shoal
