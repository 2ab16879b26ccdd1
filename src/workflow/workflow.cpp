#include "shoal/workflow.hpp"

namespace shoal {

Result run_command(const Session& session, const std::string& command, const std::string& method,
                   const std::vector<Data>& operands, const OptionValues& options) {
    std::optional<Call> call;
    session.ranks.agree([&] {
        call.emplace(command, method).require_method();
        for (const OptionValue& option : options) call->option(option.key).set(option.value);
    });
    return call->run(session, operands);
}

Result fit(const Session& session, const std::string& method, const Data& data,
           const OptionValues& options) {
    return run_command(session, "fit", method, {data}, options);
}

Result cross_validate(const Session& session, const std::string& method, const Data& data,
                      const OptionValues& options) {
    return run_command(session, "cv", method, {data}, options);
}

Result predict(const Session& session, const Data& model, const Data& data,
               const OptionValues& options) {
    return run_command(session, "predict", "", {model, data}, options);
}

Result explain(const Session& session, const Data& model, const Data& data,
               const OptionValues& options) {
    return run_command(session, "explain", "", {model, data}, options);
}

Result compare(const Session& session, const Data& first, const Data& second,
               const OptionValues& options) {
    return run_command(session, "compare", "", {first, second}, options);
}

Result sample(const Session& session, const Data& model, const OptionValues& options) {
    return run_command(session, "sample", "", {model}, options);
}

Result describe(const Session& session, const Data& data, const OptionValues& options) {
    return run_command(session, "describe", "", {data}, options);
}

Result subset(const Session& session, const Data& data, const OptionValues& options) {
    return run_command(session, "subset", "", {data}, options);
}

Result import_table(const Session& session, const Data& data, const OptionValues& options) {
    return run_command(session, "import", "", {data}, options);
}

Result export_table(const Session& session, const Data& data, const OptionValues& options) {
    return run_command(session, "export", "", {data}, options);
}

Result generate(const Session& session, const std::string& kind, const OptionValues& options) {
    return run_command(session, "generate", "", {Data(kind)}, options);
}

Result index_documents(const Session& session, const Data& documents, const OptionValues& options) {
    return run_command(session, "index", "", {documents}, options);
}

Result search(const Session& session, const Data& corpus, const std::string& words,
              const OptionValues& options) {
    return run_command(session, "search", "", {corpus, Data(words)}, options);
}

Result query(const Session& session, const Data& network, const OptionValues& options) {
    return run_command(session, "query", "", {network}, options);
}

Result open_result(const Session& session, const std::string& path) {
    return run_command(session, "show", "", {Data(path)});
}

}  // namespace shoal
