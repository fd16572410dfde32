// The reports' style sheets. Every rule of kSharedStyle is under one class, so that it cannot
// restyle the notebook around it.
#pragma once

#include <string_view>

namespace headrace::report {

// The style of both the page and the notebook form. Its grays are translucent, so it takes on a
// notebook's theme, light or dark.
inline constexpr std::string_view kSharedStyle = R"css(
.headrace { --accent: #1f93ad; --missing: #d9822b; --line: #8883; --wash: #8881;
  font: 14px/1.45 Inter, system-ui, sans-serif; font-variant-numeric: tabular-nums }
.headrace code { font: 12.5px/1.45 ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace;
  color: inherit; background: none; padding: 0; white-space: nowrap }
.headrace .faint, .headrace th { opacity: .66; font-weight: 400 }
.headrace .scroll { overflow-x: auto }
.headrace table { border-collapse: collapse; margin: 0; table-layout: auto }
.headrace table tbody tr { background: none }
.headrace table td, .headrace table th { padding: 6px 14px; text-align: left; white-space: nowrap;
  vertical-align: middle; max-width: none }
.headrace table th { font-size: 12.5px }
.headrace table td { border-top: 1px solid var(--line) }
.headrace table .right { text-align: right }
.headrace .bars { display: flex; justify-content: center; gap: 1px; height: 22px; min-width: 120px;
  border-bottom: 1px solid var(--line) }
.headrace .bars span { display: flex; align-items: flex-end; flex: 1; max-width: 44px }
.headrace .bars span:hover { background: var(--line) }
.headrace .bars i { flex: 1; background: var(--accent); border-radius: 2px 2px 0 0 }
.headrace .gallery { display: flex; flex-wrap: wrap; gap: 12px; margin: 10px 0; --side: 84px }
.headrace .gallery figure { margin: 0; width: var(--side); font-size: 12px; line-height: 1.35 }
.headrace .gallery img, .headrace .absent { display: grid; place-items: center; margin: 0 0 5px;
  width: var(--side); height: var(--side); object-fit: contain; text-align: center;
  background: var(--wash); border-radius: 8px }
.headrace .gallery .tiny { image-rendering: pixelated }
.headrace figcaption div { max-height: 2.7em; overflow: hidden; overflow-wrap: anywhere }
)css";

inline constexpr std::string_view kPageStyle = R"css(
:root { color-scheme: light dark; --page: #f5f7f9; --card: #fff; --ink: #16232b }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f161b; --card: #172128; --ink: #dfe7ec }
  .headrace { --accent: #4cc2d9; --missing: #f0a55c }
}
body { max-width: 1120px; margin: 0 auto; padding: 36px 24px 64px; background: var(--page);
  color: var(--ink) }
a { color: inherit; text-decoration: none }
a:hover { color: var(--accent) }
h1 { margin: 2px 0 18px; font-size: 26px; letter-spacing: -.02em; overflow-wrap: anywhere }
h2 { margin: 32px 0 10px; font-size: 17px }
h2 .faint { margin-left: 8px; font-size: 13px }
h3 { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline;
  gap: 0 12px; margin: 0; font-size: 14px; overflow-wrap: anywhere }
.brand { color: var(--accent); font-size: 12px; font-weight: 600; letter-spacing: .08em;
  text-transform: uppercase }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 12px;
  padding: 14px 16px; min-width: 0 }
.card.scroll { padding: 4px 0 }
.card:target { outline: 2px solid var(--accent) }
.card table { width: 100% }
.facts { display: flex; flex-wrap: wrap; gap: 12px }
.facts .card { flex: 1 1 auto; padding: 10px 16px }
.facts b { display: block; font-size: 20px; letter-spacing: -.01em }
.note { margin: 12px 0 0; padding: 4px 12px; border-left: 3px solid var(--missing);
  overflow-wrap: anywhere }
.meter { display: inline-block; width: 80px; height: 6px; margin: 0 0 2px 10px; overflow: hidden;
  border-radius: 3px; background: var(--line) }
.meter i { display: block; height: 100%; background: var(--accent) }
.missing .meter i { background: var(--missing) }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(260px, 1fr)); gap: 12px }
.caption, .axis { display: flex; justify-content: space-between; gap: 10px; font-size: 12px }
.caption { margin: 12px 0 6px }
.axis { margin-top: 3px }
.headrace .cards .bars { height: 64px }
.common { display: grid; grid-template-columns: minmax(0, 1fr) auto; gap: 2px 10px;
  font-size: 12px; text-align: right }
.common .meter { width: 32px; margin-left: 6px }
.common code { overflow: hidden; text-overflow: ellipsis; text-align: left }
.headrace .gallery { display: grid; grid-template-columns: repeat(auto-fill, var(--side));
  justify-content: space-between; margin: 0; --side: 124px }
)css";

}  // namespace headrace::report
