#pragma once

namespace shoal::report {

/// The page's style sheet, with its braces doubled for `Markup`.
constexpr char style_sheet[] = R"(
body{{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1040px;margin:0 auto;padding:16px 20px 40px}}
h1{{font-size:1.6em;margin:.4em 0;overflow-wrap:anywhere}}
h2{{font-size:1.15em;margin:1.8em 0 .4em;padding-top:.8em;border-top:1px solid #d8dde4}}
h3{{font-size:1em;margin:0 0 .4em;overflow-wrap:anywhere}}
.headlines{{display:flex;flex-wrap:wrap;gap:10px;margin:14px 0 26px}}
.headlines div{{flex:1 1 120px;background:#f1f5f9;border-radius:6px;padding:8px 12px}}
.headlines dt,figcaption,.note{{color:#4a5565;font-size:13px}}
.headlines dd{{margin:0;font-size:1.35em;font-weight:600;overflow-wrap:anywhere}}
.plots{{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,420px),1fr));grid-auto-flow:dense;gap:30px 36px}}
.gallery{{display:grid;grid-template-columns:repeat(auto-fill,minmax(220px,1fr));gap:14px 12px}}
.gallery h3{{font-size:13px}}
figure{{margin:0;min-width:0;break-inside:avoid}}
figcaption{{margin-top:4px;overflow-wrap:anywhere}}
.scope{{margin:-14px 0 22px}}
.wide{{grid-column:1/-1}}
.scroll{{overflow:auto}}
.long{{max-height:420px}}
svg{{display:block;width:100%;font-size:12px;text-anchor:middle;fill:#1c2430}}
.end{{text-anchor:end}}
.axis{{font-weight:600}}
.on{{pointer-events:none;font-size:11px}}
.soft{{fill:#4a5565}}
.dark{{fill:#fff}}
.grid{{stroke:#dfe3e8;fill:none}}
.line{{fill:none;stroke-width:1.8;stroke-linejoin:round}}
.guide{{fill:none;stroke-dasharray:5 4}}
.ring{{fill:none;stroke:#d55e00;stroke-width:2.2}}
.arrow{{fill:none;stroke:#444;stroke-width:1.2}}
.box{{fill:#fde8bd;stroke:#1c2430}}
.tag{{font-weight:700;stroke:#fff;stroke-width:3;paint-order:stroke}}
.node{{text-anchor:start}}
.node rect{{fill:#f6f8fa;stroke:#b4bcc6}}
.cells{{shape-rendering:crispEdges}}
.marks path:hover{{fill-opacity:1;stroke:#000;stroke-width:1.5}}
.bins path:hover{{fill:#e69f00}}
.legend{{display:flex;flex-wrap:wrap;gap:0 14px;list-style:none;margin:4px 0;padding:0;font-size:13px}}
.legend svg{{display:inline;width:12px;margin-right:4px;vertical-align:-1px}}
.key{{margin:4px 0;font-size:13px}}
.key i{{display:inline-block;width:110px;height:10px;margin:0 6px;outline:1px solid #d8dde4;print-color-adjust:exact}}
table{{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}}
th,td{{padding:2px 0 2px 18px;text-align:right;border-bottom:1px solid #e6e9ed;white-space:nowrap}}
.lists tr>:last-child{{text-align:left;white-space:normal}}
tr>:first-child{{padding-left:0;text-align:left}}
pre{{font-size:12.5px;overflow:auto;background:#f6f8fa;padding:10px;border-radius:6px}}
.run{{display:grid;grid-template-columns:auto 1fr;gap:4px 16px;font-size:14px}}
.run dt{{color:#4a5565}}
.run dd{{margin:0;overflow-wrap:anywhere}}
@media print{{
body{{max-width:none;padding:0}}
.plots{{grid-template-columns:1fr 1fr;gap:18px}}
.scroll{{overflow:visible;max-height:none}}
svg{{min-width:0!important}}
pre{{white-space:pre-wrap}}
}}
)";

}  // namespace shoal::report
