//! Ready Pods over time, in a few lines.

use std::time::Duration;

use muster_rehearsal::Sample;

use super::time;

const COLUMNS: usize = 60;
const ROWS: i64 = 4;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn draw(samples: &[Sample], end: Duration) -> String {
    let columns = columns(samples, end);
    let top = columns.iter().copied().max().unwrap_or(0).max(1);
    let width = top.to_string().len();
    let mut chart = String::new();
    for row in (0..ROWS).rev() {
        let cell = |&pods: &i64| EIGHTHS[((pods * ROWS * 8 / top).max(pods.min(1)) - row * 8).clamp(0, 8) as usize];
        let label = if row == ROWS - 1 { top.to_string() } else { String::new() };
        chart += format!("  {label:>width$} │{}", columns.iter().map(cell).collect::<String>()).trim_end();
        chart += "\n";
    }
    let rest = COLUMNS - 2;
    chart + &format!("  {:>width$} └{}\n  {:width$}  0s{:>rest$}", 0, "─".repeat(COLUMNS), "", time(end))
}

/// The first is the state before and the last the state after. Each of the others has the least of its span,
/// so that no dip is lost. A change that takes no time is spread out by its steps.
fn columns(samples: &[Sample], end: Duration) -> Vec<i64> {
    let spans = COLUMNS - 2;
    let span_of = |(step, sample): (usize, &Sample)| match end.is_zero() {
        true => step * spans / samples.len(),
        false => ((sample.at.div_duration_f64(end) * spans as f64) as usize).min(spans - 1),
    };
    let mut placed = samples.iter().enumerate().map(|it| (span_of(it), it.1.pods)).peekable();
    let mut level = placed.next().map_or(0, |(_, pods)| pods);
    let mut columns = vec![level];
    for span in 0..spans {
        let mut least = level;
        while let Some((_, pods)) = placed.next_if(|(own, _)| *own <= span) {
            (least, level) = (least.min(pods), pods);
        }
        columns.push(least);
    }
    columns.push(level);
    columns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dip_of_no_length_shows() {
        let samples =
            [(0, 4), (30, 1), (30, 4), (60, 5)].map(|(at, pods)| Sample { at: Duration::from_secs(at), pods });
        let mut expected = vec![4; COLUMNS];
        (expected[30], expected[59]) = (1, 5);
        assert_eq!(columns(&samples, Duration::from_secs(60)), expected);
    }
}
