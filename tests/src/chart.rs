//! A bar chart of speed-ups, as SVG. Its mid tones on no background suit light and dark pages.

const WIDTH: f64 = 720.0;
/// Where the bars start, and how far they may reach.
const LEFT: f64 = 200.0;
const RIGHT: f64 = WIDTH - 56.0;
/// Above the bars, for each bar, and below the bars.
const TOP: f64 = 68.0;
const PITCH: f64 = 22.0;
const BOTTOM: f64 = 32.0;

const INK: &str = "#757d87";
const BAR: &str = "#3f86d9";
const LAST_BAR: &str = "#d9822b";

/// Draws a labelled bar for each speed-up, with the last set apart as their summary.
pub fn speed_ups(title: &str, subtitle: &str, bars: &[(String, f64)]) -> String {
    let most = bars.iter().map(|(_, value)| *value).fold(1.0, f64::max);
    let x = |value: f64| LEFT + (RIGHT - LEFT) * value / most;
    let floor = TOP + PITCH * (bars.len() as f64 + 0.5);
    let mut parts = vec![
        text([16.0, 26.0], r#"font-size="17" font-weight="600""#, title),
        text([16.0, 47.0], "", subtitle),
    ];
    let step =
        [1, 2, 5, 10, 20].into_iter().find(|&step| most < f64::from(10 * step)).unwrap_or(100);
    for tick in (0..=most as i32).step_by(step as usize) {
        let x = x(tick.into());
        parts.push(format!(r#"<path d="M{x:.1} {TOP}V{floor}" stroke="{INK}" opacity="0.25"/>"#));
        parts.push(text([x, floor + 18.0], r#"text-anchor="middle""#, &format!("{tick}×")));
    }
    for (index, (label, value)) in bars.iter().enumerate() {
        let (gap, fill, weight) =
            if index + 1 == bars.len() { (0.5, LAST_BAR, 600) } else { (0.0, BAR, 400) };
        let (top, length) = (TOP + PITCH * (index as f64 + gap) + 3.0, x(*value) - LEFT);
        let font = format!(r#"font-weight="{weight}""#);
        parts.extend([
            text([LEFT - 10.0, top + 12.5], &format!(r#"{font} text-anchor="end""#), label),
            format!(
                r#"<rect x="{LEFT}" y="{top}" width="{length:.1}" height="16" fill="{fill}"/>"#
            ),
            text([LEFT + length + 6.0, top + 12.5], &font, &format!("{value:.1}×")),
        ]);
    }
    let (height, body) = (floor + BOTTOM, parts.join("\n"));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">
<g font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">
{body}
</g>
</svg>
"#
    )
}

fn text([x, y]: [f64; 2], attributes: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{words}</text>"#)
}
