//! Taking times, and printing figures beside their targets.

use std::time::{Duration, Instant};

pub fn print(name: &str, value: f64, target: impl Into<Option<f64>>) {
    let verdict = target.into().map_or_else(String::new, |target| {
        format!("   target {target}{}", if value <= target { "" } else { ", MISSED" })
    });
    println!("  {name:<18}{value:>12.2}{verdict}");
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub async fn timed<T>(action: impl Future<Output = T>) -> f64 {
    let began = Instant::now();
    action.await;
    ms(began.elapsed())
}

pub async fn median_ms<T>(runs: usize, action: impl AsyncFn() -> T) -> f64 {
    let mut times = Vec::with_capacity(runs);
    for _ in 0..runs {
        times.push(timed(action()).await);
    }
    percentile(&mut times, 50)
}

pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent / 100).min(values.len() - 1)]
}
