use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::play::document::Document;
use crate::play::workspace::WorkspacePath;

fn parse(text: &str) -> Timeline {
    let mut timeline = Timeline::parse(&WorkspacePath::parse(Timeline::FILE_NAME).unwrap(), text).unwrap();
    timeline.make_tree();
    timeline
}

/// `count` turns in the session `root`, with the seqs 1-2, 3-4 and so on.
fn played(count: u64) -> Timeline {
    let exchanges: Vec<_> = (1..=count).map(|n| Exchange { message: Some(2 * n - 1), reply: 2 * n }).collect();
    let mut timeline = Timeline::default();
    timeline.catch_up("root", 3, &exchanges);
    timeline
}

fn swipe(timeline: &mut Timeline, node: usize, session: &str) {
    let head = timeline.nodes[node].add_variant(Variant::new(session, 3, 1, 2));
    timeline.move_head(head);
}

fn choose(timeline: &mut Timeline, node: usize, variant: usize) {
    let head = timeline.destination(&timeline.nodes[node].variants[variant].id).unwrap();
    timeline.move_head(head);
}

fn path(timeline: &Timeline) -> Vec<String> {
    let describe =
        |Step { variant, .. }| format!("{} {}-{}", variant.session_id, variant.start_event_id, variant.end_event_id);
    timeline.active_path().into_iter().map(describe).collect()
}

#[test]
fn choosing_a_variant_returns_to_where_its_branch_was_left() {
    let mut timeline = played(3);
    timeline.move_head(timeline.active_path()[1].head_in("rolled-back"));
    swipe(&mut timeline, 0, "swipe");
    assert_eq!(path(&timeline), ["swipe 1-2"]);
    choose(&mut timeline, 0, 0);
    assert_eq!(path(&timeline), ["root 1-2", "root 3-4"]);
    assert_eq!(timeline.head.unwrap().session_id, "rolled-back");
}

#[test]
fn without_a_record_a_choice_goes_down_until_the_way_divides() {
    let mut timeline = played(3);
    let second = timeline.active_path()[1].head_in("root");
    timeline.add_turn(Some(&second), Variant::new("other", 3, 5, 6));
    timeline.ext.remove(BRANCH_HEADS);
    choose(&mut timeline, 0, 0);
    assert_eq!(path(&timeline), ["root 1-2", "root 3-4"]);
    assert_eq!(timeline.recorded_through("root"), Some(6));
}

#[test]
fn a_record_that_leads_elsewhere_is_ignored_and_a_foreign_one_is_kept() {
    let mut timeline = played(2);
    swipe(&mut timeline, 0, "swipe");
    let [first, swiped] = [0, 1].map(|index| timeline.nodes[0].variants[index].id.clone());
    let wrong = json!({ "branchVariantId": first, "sessionId": "swipe", "nodeId": "n", "variantId": swiped });
    timeline.ext.set(BRANCH_HEADS, &json!([7, wrong]));
    choose(&mut timeline, 0, 0);
    assert_eq!(path(&timeline), ["root 1-2", "root 3-4"]);
    assert_eq!(timeline.branch_heads()[0].get(), "7");
}

#[test]
fn a_reply_alone_extends_the_head_unless_turns_follow_it() {
    let mut timeline = played(2);
    timeline.catch_up("root", 3, &[Exchange { message: None, reply: 7 }]);
    assert_eq!(path(&timeline), ["root 1-2", "root 3-7"]);

    timeline.move_head(timeline.active_path()[0].head_in("rolled-back"));
    timeline.catch_up("rolled-back", 3, &[Exchange { message: None, reply: 5 }]);
    assert_eq!(path(&timeline), ["rolled-back 1-5"]);
    choose(&mut timeline, 0, 0);
    assert_eq!(path(&timeline), ["root 1-2"]);
}

#[test]
fn a_display_override_stays_with_its_reply() {
    let mut timeline = played(1);
    timeline.nodes[0].display_override = Some(Some("Tidier.".to_owned()));
    swipe(&mut timeline, 0, "swipe");
    assert_eq!(timeline.nodes[0].display_override, Some(None));
    choose(&mut timeline, 0, 0);
    assert_eq!(timeline.nodes[0].display_override, Some(Some("Tidier.".to_owned())));
}

#[test]
fn a_flat_timeline_that_repeats_ids_becomes_a_valid_tree() {
    let node = |id: &str, seq: u64| {
        let variants = json!([{ "id": "v", "sessionId": "root", "startEventId": seq, "endEventId": seq + 1 }]);
        json!({ "id": id, "kind": "qa", "adoptedVariantId": "v", "variants": variants })
    };
    let flat = json!({ "nodes": [node("a", 1), node("b", 3), node("c", 5)] }).to_string();
    assert_eq!(parse(&flat).to_text(), parse(&flat).to_text());
    assert_eq!(path(&parse(&parse(&flat).to_text())), ["root 1-2", "root 3-4", "root 5-6"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn any_play_leaves_a_valid_file_whose_path_is_adopted(actions in prop::collection::vec((0..4, 0..100usize), 0..24)) {
        let mut timeline = played(2);
        for (action, pick) in actions {
            let node = pick % timeline.nodes.len();
            let variant = pick % timeline.nodes[node].variants.len();
            match action {
                0 => swipe(&mut timeline, node, "swipe"),
                1 => {
                    choose(&mut timeline, node, variant);
                    let chosen = &timeline.nodes[node].variants[variant].id;
                    prop_assert!(timeline.active_path().iter().any(|step| step.variant.id == *chosen));
                }
                _ => timeline.catch_up("root", 3, &[Exchange { message: (action == 2).then_some(7), reply: 8 }]),
            }
            timeline = parse(&timeline.to_text());
            prop_assert!(timeline.active_path().iter().all(|step| step.node.adopted_variant_id == step.variant.id));
        }
    }
}
