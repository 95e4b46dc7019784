//! Draws what a terminal shows as SVG, for the README.

use vt100::{Cell, Color};

pub const COLUMNS: u16 = 88;
const ROWS: u16 = 200;
const CELL: (f32, f32) = (8.4, 19.0);
const MARGIN: f32 = 16.0;
const PAPER: &str = "#1e1e2e";
const INK: &str = "#d9dce6";
const PALETTE: [&str; 8] = [
    "#45475a", "#f38ba8", "#a6e3a1", "#f9e2af", "#89b4fa", "#f5c2e7", "#94e2d5", INK,
];

/// The picture begins at the line that starts with `first`.
pub fn draw(printed: &[u8], first: &str) -> String {
    let mut terminal = vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
    terminal.process(printed);
    let (screen, mut shapes) = (terminal.screen(), String::new());
    let lines = Vec::from_iter(screen.rows(0, COLUMNS));
    let top = lines
        .iter()
        .position(|line| line.starts_with(first))
        .unwrap();
    let count = lines
        .iter()
        .rposition(|line| !line.trim().is_empty())
        .unwrap()
        + 1
        - top;
    for row in 0..count {
        let cells =
            (0..COLUMNS).map(|column| (column, screen.cell((top + row) as u16, column).unwrap()));
        let y = MARGIN + row as f32 * CELL.1;
        for run in Vec::from_iter(cells).chunk_by(|one, next| style(one.1) == style(next.1)) {
            let text = String::from_iter(run.iter().map(|(_, cell)| {
                if cell.has_contents() {
                    cell.contents()
                } else {
                    " "
                }
            }));
            let (x, (ink, paper, more)) = (MARGIN + f32::from(run[0].0) * CELL.0, style(run[0].1));
            if paper != PAPER {
                shapes += &format!(
                    "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"{}\" fill=\"{paper}\"/>\n",
                    run.len() as f32 * CELL.0,
                    CELL.1
                );
            }
            let (text, width) = (
                text.trim_end().replace('&', "&amp;").replace('<', "&lt;"),
                text.trim_end().chars().count() as f32 * CELL.0,
            );
            if !text.is_empty() {
                shapes += &format!(
                    "<text x=\"{x:.1}\" y=\"{}\" textLength=\"{width:.1}\" fill=\"{ink}\"{more} xml:space=\"preserve\">{text}</text>\n",
                    y + 14.0
                );
            }
        }
    }
    let (width, height) = (
        f32::from(COLUMNS) * CELL.0 + 2.0 * MARGIN,
        count as f32 * CELL.1 + 2.0 * MARGIN,
    );
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height}\" font-size=\"14\" \
         font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"{PAPER}\"/>\n{shapes}</svg>\n"
    )
}

/// The colours of the text and of its background, and further attributes.
fn style(cell: &Cell) -> (&'static str, &'static str, String) {
    let colour = |colour, default| match colour {
        Color::Idx(index @ 0..16) => PALETTE[usize::from(index % 8)],
        _ => default,
    };
    let (ink, paper) = (colour(cell.fgcolor(), INK), colour(cell.bgcolor(), PAPER));
    let attributes = [
        (cell.bold(), " font-weight=\"bold\""),
        (cell.dim(), " opacity=\".6\""),
        (cell.underline(), " text-decoration=\"underline\""),
    ];
    let more = attributes
        .iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, text)| *text)
        .collect();
    if cell.inverse() {
        (paper, ink, more)
    } else {
        (ink, paper, more)
    }
}
