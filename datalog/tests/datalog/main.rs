//! The crate's tests, in one binary.

mod errors;
mod language;
mod random;

use windrow_datalog::{Answer, Error, Facts, Options, Rules};

fn options(threads: usize) -> Options {
    let mut options = Options::default();
    (options.threads, options.explains) = (threads.try_into().expect("it is not 0"), true);
    options
}

fn solve(text: &str, options: &Options) -> Result<Answer, Error> {
    Facts::new(&Rules::parse("test.dl", text, "")?).solve(options)
}

/// Each row, with commas between its values.
fn rows(answer: &Answer, relation: &str) -> Vec<String> {
    let rows = answer.rows(relation).expect("every relation is kept");
    rows.iter()
        .map(|row| row.map(|it| it.to_string()).collect::<Vec<_>>().join(","))
        .collect()
}
