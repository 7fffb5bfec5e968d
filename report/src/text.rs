//! Text for a terminal. Styles are always written, and stripped on the way out if need be.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// `12,345`.
pub fn number(n: usize) -> String {
    let (digits, mut text) = (n.to_string(), String::new());
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 unit` or `2 units`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(n), if n == 1 { "" } else { "s" })
}

pub fn percent(part: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// Columns that line up.
pub struct Table {
    /// `<` or `>` for each column.
    alignments: Vec<char>,
    rows: Vec<(Style, Vec<String>)>,
}

impl Table {
    pub fn new(alignments: &str) -> Self {
        Self {
            alignments: alignments.chars().collect(),
            rows: Vec::new(),
        }
    }

    pub fn row<T: Into<String>>(&mut self, style: Style, cells: impl IntoIterator<Item = T>) {
        self.rows
            .push((style, cells.into_iter().map(T::into).collect()));
    }

    pub fn render(&self) -> String {
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| row.1.get(column));
            // One very long cell sticks out, and does not push every row apart.
            cells
                .map(|cell| cell.chars().count())
                .max()
                .unwrap_or(0)
                .min(100)
        };
        let widths: Vec<_> = (0..self.alignments.len()).map(width).collect();
        let mut text = String::new();
        for (style, cells) in &self.rows {
            let mut line = String::new();
            for ((cell, &width), alignment) in cells.iter().zip(&widths).zip(&self.alignments) {
                let _ = match alignment {
                    '>' => write!(line, "{cell:>width$}  "),
                    _ => write!(line, "{cell:<width$}  "),
                };
            }
            let _ = writeln!(text, "{}", styled(*style, line.trim_end()));
        }
        text
    }
}
