#pragma once

#include <fitsio.h>

#include <memory>
#include <string>

#include "shoal/core/error.hpp"

namespace shoal::fits {

/// An open FITS file, for one thread at a time. Its errors name the file.
class FitsFile {
public:
    /// `unit` is the HDU number, counted from 0 as astropy does.
    FitsFile(std::string path, int unit);

    const std::string& path() const { return path_; }

    /// Calls a function of CFITSIO, with the file before these arguments and the status after them.
    template <class Function, class... Arguments>
    void call(Function function, Arguments... arguments) const {
        int status = 0;
        function(file_.get(), arguments..., &status);
        check(status);
    }

    /// Returns false if there is no such unit.
    bool move_to(int unit) const;

    /// A keyword's value in the present header, or nothing.
    std::string keyword(const std::string& name) const;

private:
    struct Close {
        void operator()(fitsfile* file) const;
    };

    void check(int status) const;

    std::string path_;
    std::unique_ptr<fitsfile, Close> file_;
};

/// The HDU of the binary table that `dataset` names or numbers. If `dataset` is empty, the file
/// must have exactly one.
int find_table(const std::string& path, const std::string& dataset);

/// A unit's EXTNAME, or else its number.
std::string name_of_unit(const FitsFile& file, int unit);

}  // namespace shoal::fits
