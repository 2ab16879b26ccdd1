#include "shoal/report/page.hpp"

#include "report/drawings.hpp"
#include "report/style.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using report::Markup;
using report::Size;

/// A gallery's plots past this many are drawn as sketches, in a collapsed section.
constexpr std::size_t plots_in_view = 48;

struct Content {
    Markup markup;
    bool is_wide = false;
    std::string note;
};

Content content_of(const Listing& listing, Size /*size*/, const std::string& /*title*/) {
    constexpr std::size_t most_rows = 1000;
    Markup rows;
    for (std::size_t i = 0; i < std::min(listing.rows.size(), most_rows + 1); ++i) {
        rows.add("<tr>");
        for (const std::string& cell : listing.rows[i])
            rows.add("<{0}>{1}</{0}>", i == 0 ? "th" : "td",
                     report::shortened(cell, &cell == listing.rows[i].data() ? 44 : 100));
        rows.add("</tr>");
    }
    return {
        Markup().add(R"(<div class="scroll long"><table class="{}">{}</table></div>)",
                     listing.ends_in_list ? "lists" : "", rows),
        false,
        listing.rows.size() > most_rows + 1 ? fmt::format("The first {} rows.", most_rows) : ""};
}

/// The drawing shrinks with the window as long as its text stays legible, and then scrolls.
template <class Kind>
Content content_of(const Kind& kind, Size size, const std::string& title) {
    const report::Drawing drawing = report::draw(kind, size);
    Markup markup;
    if (size == Size::usual) {
        markup.add(R"(<div class="scroll"><svg role="img" aria-label="{}" viewBox="0 0 {} {}" )"
                   R"(style="min-width:{:.0f}px;max-width:{:.0f}px">{}</svg></div>)",
                   title, drawing.width, drawing.height, 0.72 * drawing.width, 1.1 * drawing.width,
                   drawing.shapes);
    } else {
        markup.add(R"(<svg viewBox="0 0 {} {}">{}</svg>)", drawing.width, drawing.height,
                   drawing.shapes);
    }
    return {markup.add("{}", drawing.legend), drawing.width > 560, drawing.note};
}

Markup figure_of(const Plot& plot, Size size) {
    const std::string title = report::shortened(plot.title, 80);
    const Content content =
        std::visit([&](const auto& kind) { return content_of(kind, size, title); }, plot.drawing);
    Markup figure;
    figure.add(R"(<figure class="{}"><h3>{}</h3>{})", content.is_wide ? "wide" : "", title,
               content.markup);
    if (!plot.caption.empty() || !content.note.empty())
        figure.add("<figcaption>{} {}</figcaption>", plot.caption, content.note);
    return figure.add("</figure>\n");
}

Markup section_of(const Gallery& gallery) {
    Markup shown;
    Markup folded;
    const Size size = gallery.is_full_size ? Size::usual : Size::small;
    for (std::size_t i = 0; i < gallery.plots.size(); ++i)
        (i < plots_in_view ? shown : folded)
            .add("{}", figure_of(gallery.plots[i], i < plots_in_view ? size : Size::sketch));
    Markup section;
    section.add(R"(<h2>{}</h2><p class="note">{}</p><div class="{}">{}</div>)", gallery.title,
                gallery.caption, gallery.is_full_size ? "plots" : "gallery", shown);
    if (gallery.plots.size() <= plots_in_view) return section;
    return section.add(
        R"(<details><summary>{} more</summary><div class="gallery">{}</div></details>)",
        gallery.plots.size() - plots_in_view, folded);
}

/// Those of the input, less any that a filter or a missing value has left out.
Index rows_used_in(const Record& run) {
    return run.get<Index>(run.contains("rows_used") ? "rows_used" : "rows");
}

/// What the figures are of, where that is not the input as it stands.
Markup scope_note(const Page& page) {
    std::vector<std::string> sentences;
    if (page.run.contains("rows") && rows_used_in(page.run) < page.run.get<Index>("rows")) {
        sentences.push_back(fmt::format(
            "{} used: those of the input that are left after filters and missing values.",
            counted(rows_used_in(page.run), "row")));
    }
    if (!page.plots.steps.empty())
        sentences.push_back(fmt::format("The method saw the columns after these steps: {}.",
                                        listed(page.plots.steps)));
    if (sentences.empty()) return {};
    return Markup().add(R"(<p class="note scope">{}</p>)",
                        report::shortened(join(sentences, " "), 1000));
}

Markup run_section(const Record& run) {
    Markup facts;
    const auto add = [&](const char* name, const std::string& value) {
        facts.add("<dt>{}</dt><dd>{}</dd>", name, value);
    };
    facts.add("<dt>Command</dt><dd><code>{}</code></dd>",
              report::shortened(run.get<std::string>("command"), 4000));
    std::vector<std::string> data;
    if (run.contains("inputs")) data.push_back(run.get<std::string>("inputs"));
    if (run.contains("rows")) {
        const auto rows = run.get<Index>("rows");
        const Index used = rows_used_in(run);
        data.push_back(fmt::format(
            "{} of {}{}", counted(used, "row"), counted(run.get<Index>("columns"), "column"),
            used == rows ? ""
                         : fmt::format(", after leaving out {}", counted(rows - used, "row"))));
    }
    if (!data.empty()) add("Data", join(data, ": "));
    add("Run", fmt::format("shoal {} on {} of {}{}", run.get<std::string>("version"),
                           counted(run.get<Index>("ranks"), "rank"),
                           counted(run.get<Index>("threads"), "thread"),
                           run.get<bool>("resumed") ? ", resumed from a checkpoint" : ""));
    std::vector<std::string> times;
    for (const std::string phase : {"read", "fit", "write"})
        times.push_back(phase + ' ' + format_duration(run.get<double>("seconds/" + phase)));
    add("Time", listed(times));
    return Markup().add(R"(<h2>How it was made</h2><dl class="run">{}</dl>)", facts);
}

}  // namespace

std::string to_html(const Page& page) {
    const std::string title = report::shortened(page.title, 120);
    Markup html;
    html.add(
        "<!doctype html>\n"
        R"(<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">)"
        "<title>{0}</title><style>{1}</style></head>\n<body><h1>{0}</h1>",
        title, Markup().add(report::style_sheet));
    html.add(R"(<dl class="headlines">)");
    for (const auto& [name, value] : page.plots.headlines)
        html.add("<div><dt>{}</dt><dd>{}</dd></div>", name, report::shortened(value, 60));
    html.add("</dl>{}\n<div class=\"plots\">\n", scope_note(page));
    for (const Plot& plot : page.plots.plots) html.add("{}", figure_of(plot, Size::usual));
    html.add("</div>\n");
    for (const Gallery& gallery : page.plots.galleries) html.add("{}", section_of(gallery));
    if (!page.summary.empty()) {
        html.add(
            "<h2>Summary</h2><details {}><summary>As the terminal shows "
            "it</summary><pre>{}</pre></details>\n",
            page.plots.plots.empty() && page.plots.galleries.empty() ? "open" : "",
            report::shortened(page.summary, 100'000));
    }
    return html.add("{}\n</body></html>\n", run_section(page.run)).text();
}

}  // namespace shoal
