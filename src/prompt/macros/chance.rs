//! Choices and dice.

use fastrand::Rng;

use crate::text;

/// The most dice in one roll.
const MAX_DICE: u32 = 1_000;

/// One of the arguments, or one item of a lone argument's list.
pub fn choose(mut options: Vec<String>, rng: &mut Rng) -> String {
    if let [list] = options.as_slice() {
        options = items(list);
    }
    rng.choice(options).unwrap_or_default()
}

/// A list is split at `::` if it has one, and otherwise at each comma without a backslash before it.
fn items(list: &str) -> Vec<String> {
    if list.contains("::") {
        return list.split("::").map(|item| text::trim(item).to_owned()).collect();
    }
    let mut previous = ' ';
    let is_separator = |c| std::mem::replace(&mut previous, c) != '\\' && c == ',';
    list.split(is_separator).map(|item| text::trim(item).replace("\\,", ",")).collect()
}

/// The total of `3d6+2`, `d20` or plain `6`. `None` for anything else.
pub fn roll(formula: &str, rng: &mut Rng) -> Option<i64> {
    let formula = formula.replace(' ', "");
    let (dice, modifier) = formula.split_at(formula.find(['+', '-']).unwrap_or(formula.len()));
    let (count, sides) = dice.split_once(['d', 'D']).unwrap_or(("", dice));
    let count: u32 = if count.is_empty() { 1 } else { count.parse().ok()? };
    let modifier: i32 = if modifier.is_empty() { 0 } else { modifier.parse().ok()? };
    let sides = sides.parse::<u32>().ok().filter(|&sides| sides > 0 && (1..=MAX_DICE).contains(&count))?;
    Some((0..count).map(|_| i64::from(rng.u32(1..=sides))).sum::<i64>() + i64::from(modifier))
}
