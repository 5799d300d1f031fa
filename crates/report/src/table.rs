use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str, style};

const GAP: &str = "  ";

/// Columns as wide as their widest cell. Cells may be coloured.
pub(crate) struct Table {
    alignments: Vec<Alignment>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(columns: &[(&str, Alignment)]) -> Self {
        let titles = columns.iter().map(|(title, _)| style(title).bold().to_string());
        let alignments = columns.iter().map(|&(_, alignment)| alignment);
        Self { alignments: alignments.collect(), rows: vec![titles.collect()] }
    }

    pub(crate) fn add(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(row.into_iter().collect());
    }

    pub(crate) fn width(&self) -> usize {
        self.widths().iter().sum::<usize>() + GAP.len() * (self.alignments.len() - 1)
    }

    fn widths(&self) -> Vec<usize> {
        let width = |column| {
            let cells = self.rows.iter().filter_map(|row: &Vec<String>| row.get(column));
            cells.map(|cell: &String| measure_text_width(cell)).max().unwrap_or(0)
        };
        (0..self.alignments.len()).map(width).collect()
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let widths = self.widths();
        for row in &self.rows {
            let cells = row.iter().zip(&widths).zip(&self.alignments);
            let cells: Vec<_> =
                cells.map(|((cell, &width), &align)| pad_str(cell, width, align, None)).collect();
            writeln!(out, "{}", cells.join(GAP).trim_end())?;
        }
        Ok(())
    }
}
