//! Selectors and quantities.

use muster_model::{
    Labels, Quantity,
    quantity::{Format, keeps_spelling},
    selector::{FieldSelector, Selector},
};
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
};

use crate::seeded;

const TERM: &str = r"!?[ab]|[ab] ?(=|==|!=) ?[xy1]?|[ab] (in|notin) \([xy1](, ?[xy1]){0,2}\)|[ab][<>][0-2]";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_label_selector_prints_as_itself_and_holds_when_each_term_does(
        terms in vec(TERM, 0..4),
        labels in btree_map("[ab]", "[xy1]?", 0..3),
    ) {
        let labels: Labels = labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        let selector: Selector = terms.join(",").parse().unwrap();
        prop_assert_eq!(&selector.to_string().parse::<Selector>().unwrap(), &selector);
        let each_holds = terms.iter().all(|term| term.parse::<Selector>().unwrap().matches(&labels));
        prop_assert_eq!(selector.matches(&labels), each_holds);
    }

    #[test]
    fn any_text_that_parses_as_a_label_selector_prints_as_one(text in r"([a1é!=<>(), \t/.-]|in|notin){0,10}") {
        if let Ok(selector) = text.parse::<Selector>() {
            prop_assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }

    #[test]
    fn a_field_selector_gives_back_escaped_values(values in vec(r"[aé,=!\\]{0,4}", 0..4), noise in r"[aé,=!\\]{0,8}") {
        let escaped = |value: &String| value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let text: Vec<_> = values.iter().map(|value| format!("f={}", escaped(value))).collect();
        let FieldSelector(terms) = text.join(",").parse().unwrap();
        prop_assert_eq!(terms.into_iter().map(|term| term.value).collect::<Vec<_>>(), values);
        let terms = noise.parse::<FieldSelector>().unwrap_or_default().0;
        prop_assert!(terms.len() <= noise.matches('=').count());
    }

    #[test]
    fn a_quantity_prints_as_the_same_amount_and_then_stays(
        text in r"[+-]?[0-9]{0,22}(\.[0-9]{0,12})?([numkMGTPE]|[KMGTPE]i|[eE][+-]?[0-9]{1,11}|é|\.)?",
    ) {
        if let Ok(quantity) = text.parse::<Quantity>() {
            let again: Quantity = quantity.to_string().parse().unwrap();
            prop_assert_eq!(again, quantity);
            prop_assert_eq!(again.to_string().parse::<Quantity>().unwrap().to_string(), again.to_string());
            prop_assert!(!(keeps_spelling(&text) && quantity.is_zero()));
        }
    }

    #[test]
    fn quantities_add_and_compare_as_numbers_do(left in any::<i32>(), right in any::<i32>()) {
        let [first, second] = [left, right].map(|millis| Quantity::from_millis(millis.into(), Format::Binary));
        prop_assert_eq!((first + second).millis(), i64::from(left) + i64::from(right));
        prop_assert_eq!(first + second - second, first);
        prop_assert_eq!(first.cmp(&second), left.cmp(&right));
    }
}
