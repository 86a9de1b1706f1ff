//! Walking and growing a timeline, by the rules that every client of the file follows, so that no turn is added twice.
//!
//! Everything here expects [`Timeline::make_tree`] to have been called.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::json::{Raw, raw};
use super::timeline::{BRANCH_HEADS, Head, Node, Parent, Timeline, Variant, member};
use crate::{ids, text};

const DISPLAY_OVERRIDE: &str = "displayOverride";

/// A variant, with the turn that it is a variant of.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub node: &'a Node,
    pub variant: &'a Variant,
}

/// A user's message and the last reply to it, by their seqs. Without a message, it goes on with the reply before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exchange {
    pub message: Option<u64>,
    pub reply: u64,
}

impl Timeline {
    /// Spells out what a flat timeline leaves implied: each node's parent, the head, and variant ids that are unique.
    pub fn make_tree(&mut self) {
        let mut seen = HashSet::new();
        let mut previous = Parent::Root;
        for (index, node) in self.nodes.iter_mut().enumerate() {
            for variant in &mut node.variants {
                if !seen.insert(variant.id.clone()) {
                    // Derived, not random, so that it is the same each time until the file is written.
                    let id = format!("variant-{}", &text::sha256(format!("{index}/{}", variant.id))[..32]);
                    if node.adopted_variant_id == variant.id {
                        node.adopted_variant_id.clone_from(&id);
                    }
                    variant.id = id;
                }
            }
            if node.parent == Parent::Previous {
                node.parent = previous;
            }
            previous = Parent::Variant(node.adopted_variant_id.clone());
        }
        self.head = self.focus();
    }

    /// From the first turn to the head.
    pub fn active_path(&self) -> Vec<Step<'_>> {
        self.head.as_ref().map(|head| self.path_to(&head.variant_id)).unwrap_or_default()
    }

    /// From the first turn to this variant. Empty if there is no such variant.
    pub fn path_to(&self, variant_id: &str) -> Vec<Step<'_>> {
        let (mut path, mut wanted) = (Vec::new(), Some(variant_id));
        for node in self.nodes.iter().rev() {
            if let Some(variant) = wanted.and_then(|id| node.variant(id)) {
                path.push(Step { node, variant });
                wanted = node.parent_id();
            }
        }
        path.reverse();
        path
    }

    /// Every variant that can come next after `parent_id`, or first.
    pub fn after(&self, parent_id: Option<&str>) -> Vec<Step<'_>> {
        let children = self.nodes.iter().filter(|node| node.parent_id() == parent_id);
        children.flat_map(|node| node.variants.iter().map(move |variant| Step { node, variant })).collect()
    }

    /// The seq up to which the session's messages are in the timeline already.
    pub fn recorded_through(&self, session_id: &str) -> Option<u64> {
        let head_id = self.head.as_ref().map(|head| &head.variant_id);
        let recorded =
            self.variants().filter(|variant| variant.session_id == session_id || Some(&variant.id) == head_id);
        recorded.map(|variant| variant.end_event_id).max()
    }

    /// Where choosing a variant leads: to where its branch was left, else down for as long as there is only one way.
    pub fn destination(&self, variant_id: &str) -> Option<Head> {
        let chosen = *self.path_to(variant_id).last()?;
        let recorded = self.branch_heads().into_iter().find_map(|entry| {
            member(entry, "branchVariantId").filter(|id| id == variant_id)?;
            let path = self.path_to(&member(entry, "variantId")?);
            let is_below = path.iter().any(|step| step.variant.id == variant_id);
            Some(path.last().filter(|_| is_below)?.head_in(&member(entry, "sessionId")?))
        });
        recorded.or_else(|| {
            let mut children: HashMap<_, Vec<&Node>> = HashMap::new();
            self.nodes.iter().for_each(|node| children.entry(node.parent_id()).or_default().push(node));
            let mut step = chosen;
            while let Some(&[node]) = children.get(&Some(step.variant.id.as_str())).map(Vec::as_slice) {
                step = Step { node, variant: node.variant(&node.adopted_variant_id)? };
            }
            Some(step.head_in(&step.variant.session_id))
        })
    }

    /// Adds a turn after `parent`, or a first one, and returns the head that would end with it.
    pub fn add_turn(&mut self, parent: Option<&Head>, variant: Variant) -> Head {
        let node = Node {
            id: format!("qa-{}", ids::uuid()),
            display_override: Some(None),
            parent: parent.map_or(Parent::Root, |parent| Parent::Variant(parent.variant_id.clone())),
            adopted_variant_id: variant.id.clone(),
            ..Node::default()
        };
        self.nodes.push_mut(node).add_variant(variant)
    }

    pub fn node_mut(&mut self, node_id: &str) -> Option<&mut Node> {
        self.nodes.iter_mut().rfind(|node| node.id == node_id)
    }

    /// Adds what has been said in the head's session since it was last recorded, and moves the head to the end of it.
    pub fn catch_up(&mut self, session_id: &str, format_version: u32, exchanges: &[Exchange]) {
        let mut head = self.head.clone();
        for &Exchange { message, reply } in exchanges {
            head = Some(match (message, head) {
                (None, Some(head)) => self.extend(head, format_version, reply),
                (start, head) => {
                    let variant = Variant::new(session_id, format_version, start.unwrap_or(reply), reply);
                    self.add_turn(head.as_ref(), variant)
                }
            });
        }
        if let Some(head) = head {
            self.move_head(head);
        }
    }

    /// Moves the head and adopts the variants on the way to it. Every variant on the path before and after the move
    /// remembers the head that it had, so that choosing it later returns there.
    pub fn move_head(&mut self, head: Head) {
        let mut entries: IndexMap<String, Raw> = IndexMap::new();
        for entry in self.branch_heads() {
            // An entry that names no variant is someone else's, and is kept under its own text.
            let key = member(entry, "branchVariantId").unwrap_or_else(|| entry.get().to_owned());
            entries.insert(key, entry.to_owned());
        }
        let path: HashSet<String> = self.path_to(&head.variant_id).iter().map(|step| step.variant.id.clone()).collect();
        if let Some(left) = &self.head {
            let steps = self.active_path().into_iter().filter(|step| !path.contains(&step.variant.id));
            entries.extend(steps.map(|step| branch_head(&step.variant.id, left)));
        }
        for node in &mut self.nodes {
            if let Some(index) = node.variants.iter().position(|variant| path.contains(&variant.id)) {
                node.adopt(index);
                entries.extend([branch_head(&node.adopted_variant_id, &head)]);
            }
        }
        self.ext.set(BRANCH_HEADS, &entries.values().collect::<Vec<_>>());
        self.head = Some(head);
    }

    /// Lets the head's variant end at `reply`. Turns that already follow it never saw the longer reply, so then that
    /// becomes a variant of its own.
    fn extend(&mut self, head: Head, format_version: u32, reply: u64) -> Head {
        let is_followed = !self.after(Some(&head.variant_id)).is_empty();
        let Some(node) = self.node_mut(&head.node_id) else { return head };
        let Some(variant) = node.variants.iter_mut().find(|variant| variant.id == head.variant_id) else { return head };
        if is_followed {
            let longer = Variant::new(&head.session_id, format_version, variant.start_event_id, reply);
            return node.add_variant(longer);
        }
        variant.session_id.clone_from(&head.session_id);
        variant.end_event_id = reply;
        head
    }
}

impl Node {
    pub fn parent_id(&self) -> Option<&str> {
        match &self.parent {
            Parent::Variant(id) => Some(id),
            Parent::Root | Parent::Previous => None,
        }
    }

    /// Returns the head that would end with it.
    pub fn add_variant(&mut self, variant: Variant) -> Head {
        let head = Step { node: self, variant: &variant }.head_in(&variant.session_id);
        self.variants.push(variant);
        head
    }

    /// A display override stands for one reply, though the file has it on the node. So it waits with its variant
    /// while another is shown.
    fn adopt(&mut self, index: usize) {
        if self.variants[index].id == self.adopted_variant_id {
            return;
        }
        let left = self.variants.iter_mut().find(|variant| variant.id == self.adopted_variant_id);
        if let (Some(left), Some(Some(text))) = (left, &self.display_override) {
            left.ext.set(DISPLAY_OVERRIDE, text);
        }
        let adopted = &mut self.variants[index];
        self.display_override = Some(adopted.ext.string(DISPLAY_OVERRIDE));
        adopted.ext.remove(DISPLAY_OVERRIDE);
        self.adopted_variant_id.clone_from(&adopted.id);
    }
}

impl Step<'_> {
    pub fn head_in(self, session_id: &str) -> Head {
        let (node_id, variant_id) = (self.node.id.clone(), self.variant.id.clone());
        Head { session_id: session_id.to_owned(), node_id, variant_id, ..Head::default() }
    }
}

fn branch_head(variant_id: &str, head: &Head) -> (String, Raw) {
    let members = [
        ("branchVariantId", variant_id),
        ("sessionId", &head.session_id),
        ("nodeId", &head.node_id),
        ("variantId", &head.variant_id),
    ];
    (variant_id.to_owned(), raw(&IndexMap::from(members)))
}

#[cfg(test)]
mod tests;
