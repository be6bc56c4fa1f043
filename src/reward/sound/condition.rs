//! What a goal may ask of a value, other than to equal one: `{"$gte": 100, "$lt": 200}`.

use std::cmp::Ordering;
use std::fmt::Display;
use std::sync::Arc;

use super::super::words::{Kind, Word, Words};
use crate::error::{Error, Result};
use crate::types::{JsonValue, State};

const OPERATORS: [&str; 10] = ["$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$eq", "$ne", "$size", "$exists"];
/// Those who know these from other databases should hear that they are missing.
const UNSUPPORTED: [&str; 8] = ["$not", "$and", "$or", "$nor", "$all", "$regex", "$elemMatch", "$between"];

/// Tests that must all pass.
pub(in crate::reward) struct Condition(Vec<Test>);

enum Test {
    /// The value compares with this number or time in a way that the function accepts.
    Bound(Words, fn(Ordering) -> bool),
    Among(Vec<Words>, bool),
    Size(usize),
    Exists(bool),
}

impl Condition {
    /// `None` for a map that is plain data. Other keys may begin with `$`, as `$ref` does.
    pub fn read<'v>(
        fields: impl Iterator<Item = (&'v str, &'v JsonValue)> + Clone,
    ) -> Result<Option<Self>, String> {
        if !fields.clone().any(|(key, _)| OPERATORS.contains(&key) || UNSUPPORTED.contains(&key)) {
            return Ok(None);
        }
        let test = |(operator, operand)| {
            Test::read(operator, operand).map_err(|problem| format!("{operator:?} {problem}"))
        };
        fields.map(test).collect::<Result<_, _>>().map(|tests| Some(Self(tests)))
    }

    /// Whether only a missing value or a null passes.
    pub fn is_absence(&self) -> bool {
        self.0.iter().any(|test| matches!(test, Test::Exists(false)))
    }

    /// Whether a value passes, given its `scalars` (itself, or those of a list) and how many items it has.
    pub fn passes(&self, scalars: &[Arc<Words>], size: Option<usize>, is_null: bool) -> bool {
        let is_among = |words: &Words, others: &[Words]| others.iter().any(|other| words.means(other));
        // One and the same item must pass all of these.
        let accepts = |words: &Words| {
            self.0.iter().all(|test| match test {
                Test::Bound(bound, accepts) => compare(words, bound).is_some_and(accepts),
                Test::Among(allowed, true) => is_among(words, allowed),
                _ => true,
            })
        };
        self.0.iter().all(|test| match test {
            Test::Bound(..) | Test::Among(_, true) => scalars.iter().any(|words| accepts(words)),
            // What is inside a record is not looked at, and so is not cleared.
            Test::Among(barred, false) => {
                !is_null
                    && size.is_none_or(|size| size == scalars.len())
                    && !scalars.iter().any(|words| is_among(words, barred))
            }
            Test::Size(wanted) => size == Some(*wanted),
            Test::Exists(is_wanted) => is_null != *is_wanted,
        })
    }
}

impl Test {
    fn read(operator: &str, operand: &JsonValue) -> Result<Self, String> {
        let words = |value: &JsonValue| value.is_scalar().then(|| Words::new(&value.shown()));
        let bound = |accepts| {
            let bound =
                words(operand).filter(|words| words.0.iter().filter(|word| is_quantity(word)).count() == 1);
            bound.map(|bound| Self::Bound(bound, accepts)).ok_or("needs a number, a date or a time")
        };
        let among = |is_wanted| match operand {
            JsonValue::List(items) => {
                items.iter().map(words).collect::<Option<_>>().map(|all| Self::Among(all, is_wanted))
            }
            _ => None,
        };
        Ok(match (operator, operand) {
            ("$gt", _) => bound(Ordering::is_gt)?,
            ("$gte", _) => bound(Ordering::is_ge)?,
            ("$lt", _) => bound(Ordering::is_lt)?,
            ("$lte", _) => bound(Ordering::is_le)?,
            ("$in" | "$nin", _) => among(operator == "$in").ok_or("needs a list of single values")?,
            ("$eq" | "$ne", _) => {
                Self::Among(vec![words(operand).ok_or("needs a single value")?], operator == "$eq")
            }
            ("$size", _) => Self::Size(operand.shown().parse().map_err(|_| "needs a whole number")?),
            ("$exists", JsonValue::Bool(is_wanted)) => Self::Exists(*is_wanted),
            ("$exists", _) => return Err("needs true or false".into()),
            _ => return Err(format!("is none of the operators {}", OPERATORS.join(", "))),
        })
    }
}

fn is_quantity(word: &Word) -> bool {
    matches!(word.kind, Kind::Number(_) | Kind::Time(_))
}

/// Words change what a number says, as in "over 3 million", so they must be the bound's. A bare bound takes any
/// currency.
fn compare(words: &Words, bound: &Words) -> Option<Ordering> {
    let counts = |word: &&Word| !(is_quantity(word) || bound.0.len() == 1 && word.is_unit());
    let [mut quantities, mut bounds] =
        [words, bound].map(|words| words.0.iter().filter(|word| is_quantity(word)));
    let [rest, wanted] = [words, bound].map(|words| words.0.iter().filter(counts).map(|word| &word.text));
    match (&quantities.next()?.kind, &bounds.next()?.kind) {
        _ if quantities.next().is_some() || !rest.eq(wanted) => None,
        (Kind::Number(number), Kind::Number(bound)) => Some(number.compare(bound)),
        (Kind::Time(time), Kind::Time(bound)) => time.compare(*bound),
        _ => None,
    }
}

/// Refuses a goal with a malformed condition, which would otherwise pass for data and never be met.
pub(crate) fn check_conditions(goal: &State, place: impl Display) -> Result<()> {
    let has_operator = |object: &&crate::Object| object.attributes().any(|(key, _)| key.starts_with('$'));
    for object in goal.objects().iter().filter(|object| object.typed.is_some() || has_operator(object)) {
        let mut problem = None;
        object.value().walk(|key, value, _| {
            if let (JsonValue::Map(fields), None) = (value, &problem) {
                let read = Condition::read(fields.iter().map(|(key, value)| (key.as_str(), value)));
                problem = read
                    .err()
                    .map(|problem| (format!("{place}, {:?}", key.unwrap_or(object.name())), problem));
            }
        });
        problem.map_or(Ok(()), |(place, problem)| Err(Error::Invalid { place, problem }))?;
    }
    Ok(())
}
