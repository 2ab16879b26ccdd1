#pragma once

#include "shoal/workflow/call.hpp"

// The commands of the program, as calls. Each takes files or rows in memory, and gives its result
// in memory or, with the option `output`, in that file. The options are those of the program:
//
//     shoal::Session session;
//     auto forest = shoal::cross_validate(session, "forest", shoal::Data(x).with("y", y),
//                                         {{"target", "y"}, {"grid", "mtry=2,4"}});
//     auto predicted = shoal::predict(session, forest, new_x);
//
// All calls are collective over the session's ranks, and throw an `Error` on all of them or on
// none.

namespace shoal {

/// Any command by its name. `method` is empty for all but fit and cv.
Result run_command(const Session& session, const std::string& command, const std::string& method,
                   const std::vector<Data>& operands, const OptionValues& options = {});

Result fit(const Session& session, const std::string& method, const Data& data,
           const OptionValues& options = {});
Result cross_validate(const Session& session, const std::string& method, const Data& data,
                      const OptionValues& options = {});

/// `model` is a `Result`, or the path of one. The same holds for the results below.
Result predict(const Session& session, const Data& model, const Data& data,
               const OptionValues& options = {});
/// What drives a supervised model's predictions for these rows. The option `by` says how to tell.
Result explain(const Session& session, const Data& model, const Data& data,
               const OptionValues& options = {});
Result compare(const Session& session, const Data& first, const Data& second,
               const OptionValues& options = {});
Result sample(const Session& session, const Data& model, const OptionValues& options = {});

Result describe(const Session& session, const Data& data, const OptionValues& options = {});
Result subset(const Session& session, const Data& data, const OptionValues& options = {});
Result import_table(const Session& session, const Data& data, const OptionValues& options = {});
/// Needs `output`, since CSV is a file.
Result export_table(const Session& session, const Data& data, const OptionValues& options);
/// `kind` is blobs, classes or regression.
Result generate(const Session& session, const std::string& kind, const OptionValues& options = {});

Result index_documents(const Session& session, const Data& documents,
                       const OptionValues& options = {});
Result search(const Session& session, const Data& corpus, const std::string& words,
              const OptionValues& options = {});
Result query(const Session& session, const Data& network, const OptionValues& options = {});

/// A result that lies in a file, with the summary that `shoal show` prints.
Result open_result(const Session& session, const std::string& path);

}  // namespace shoal
