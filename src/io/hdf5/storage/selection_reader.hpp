#pragma once

#include "io/hdf5/dataset.hpp"

namespace shoal::h5 {

/// Reads selections of a dataset through HDF5. Callers hold `lock()`.
///
/// HDF5 reads a virtual dataset's source as zeros if it is lost or locked, or if too many files are
/// open. So the mappings are followed here, with one source open at a time.
class SelectionReader {
public:
    /// Refuses a virtual dataset with a lost source, and values in a file that is cut short.
    SelectionReader(hid_t dataset, std::string name, Index depth = 0);

    struct Destination {
        hid_t type;
        hid_t transfer;
        void* values;
    };
    void read(hid_t dataset, hid_t selection, hid_t memory, const Destination& out) const;

    bool is_virtual() const { return virtual_; }

    /// The files that hold its values, apart from the growing sources of an open-ended mapping.
    const std::vector<std::string>& files() const { return files_; }

    /// The shape of its chunks, or of its first source's. Empty, if there are none.
    const Shape& chunk() const { return chunk_; }

private:
    struct Mapping {
        std::string file;
        std::string path;
        Id from;  ///< The selection in the source
        Id to;
    };

    void add_mapping(hid_t dataset, hid_t creation, std::size_t number);
    Id open_source(const Mapping& mapping) const;
    void read_directly(hid_t dataset, hid_t selection, hid_t memory, const Destination& out) const;

    std::string name_;
    Index depth_;
    bool virtual_ = false;
    bool open_ended_ = false;  // a mapping grows with its sources, which only HDF5 can follow
    Shape chunk_;
    std::vector<std::string> files_;
    std::vector<Mapping> mappings_;
};

}  // namespace shoal::h5
