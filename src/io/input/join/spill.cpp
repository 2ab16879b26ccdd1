#include "io/input/join/spill.hpp"

namespace shoal {

Range Spill::append(std::string_view bytes) {
    const Range place{size_, size_ + std::ssize(bytes)};
    while (!bytes.empty() && size_ < memory_) {
        const Index offset = size_ % segment_bytes;
        if (offset == 0) segments_.emplace_back(segment_bytes);
        const std::size_t count =
            bytes.copy(segments_.back().data() + offset, segment_bytes - offset);
        bytes.remove_prefix(count);
        size_ += static_cast<Index>(count);
    }
    if (!bytes.empty()) {
        if (!file_) file_.emplace(File::temporary());
        file_->write_at(size_ - memory_, std::as_bytes(std::span(bytes)));
    }
    size_ = place.end;
    return place;
}

std::string Spill::read(Range place) const {
    std::string bytes;
    bytes.reserve(place.size());
    Index at = place.begin;
    while (at < std::min(place.end, memory_)) {
        const Index offset = at % segment_bytes;
        const Index count = std::min(segment_bytes - offset, place.end - at);
        bytes.append(segments_[at / segment_bytes].data() + offset, count);
        at += count;
    }
    bytes.resize(place.size());
    if (at < place.end)
        file_->read_at(at - memory_,
                       std::as_writable_bytes(std::span(bytes)).subspan(at - place.begin));
    return bytes;
}

void RecordQueue::push(std::string_view record) {
    if (std::ssize(chunk_) + std::ssize(record) + 4 > chunk_bytes_ && !chunk_.empty()) {
        chunks_.push_back(spill_.append(chunk_));
        chunk_.clear();
    }
    if (chunk_.empty()) chunk_.reserve(chunk_bytes_);
    append_record(chunk_, record);
    ++size_;
}

void RecordQueue::close() {
    if (!chunk_.empty()) chunks_.push_back(spill_.append(chunk_));
    std::string().swap(chunk_);
}

std::string_view RecordQueue::pop() {
    if (read_ == chunk_.size()) {
        chunk_ = spill_.read(chunks_[next_chunk_++]);
        read_ = 0;
    }
    std::string_view rest = std::string_view(chunk_).substr(read_);
    const std::string_view record = take_record(rest);
    read_ = chunk_.size() - rest.size();
    --size_;
    return record;
}

}  // namespace shoal
