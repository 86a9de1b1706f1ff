//! Taking a whole tree from a writer who may not have seen the newest turns.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{meanwhile, members, settings};
use crate::error::Result;
use crate::store::{Chat, Db, Head, Variant};

pub struct Tree {
    /// A parent comes before its children. Depths and the active path follow from the rest.
    pub variants: Vec<Variant>,
    pub head: Option<Head>,
}

pub fn whole_tree(db: &Db, chat: &Chat) -> Result<Tree> {
    let variants = db.variants(chat.key)?;
    let end = variants.iter().filter(|variant| variant.active).max_by_key(|variant| variant.depth);
    let head = end.zip(chat.head_id()).map(|(end, id)| Head { variant_id: end.id.clone(), session_id: id.into() });
    Ok(Tree { variants, head })
}

/// `known` is the last version of the tree that the writer saw. What was done here since stays, the head included.
pub fn replace(db: &Db, chat: &mut Chat, tree: Tree, known: i64) -> Result<()> {
    let Tree { variants, head: old_head } = whole_tree(db, chat)?;
    let old = by_id(variants);

    let mut new = by_id(tree.variants);
    let renamed = keep_newer(&mut new, &old, known);
    let kept_head = old_head
        .clone()
        .filter(|_| chat.tree_version > known)
        .map(|head| Head { variant_id: renamed.get(&head.variant_id).cloned().unwrap_or(head.variant_id), ..head });
    let head = [kept_head, tree.head].into_iter().flatten().find(|head| new.contains_key(&head.variant_id));
    mark_path(&mut new, head.as_ref());

    if let Some(head) = head.as_ref().filter(|_| old.is_empty() && chat.tree_version == 0) {
        members::adopt_settings(db, chat, &head.session_id)?;
    }
    let mut named: Vec<String> =
        head.iter().map(|head| head.session_id.clone()).chain(chat.listing.root.clone()).collect();
    for id in old.keys().filter(|id| !new.contains_key(*id)) {
        db.delete_variant(chat.key, id)?;
    }
    for mut variant in new.into_values() {
        let before = old.get(&variant.id);
        variant.version = before.map_or(0, |before| before.version);
        if !variant.active && before.is_some_and(|before| before.active) {
            variant.left_at.clone_from(&old_head);
        }
        if before != Some(&variant) || chat.tree_version == 0 {
            named
                .extend(variant.left_at.iter().map(|left| left.session_id.clone()).chain([variant.session_id.clone()]));
        }
        if before != Some(&variant) {
            db.put_variant(chat.key, &variant)?;
        }
    }
    let mut seen = HashSet::new();
    named.iter().filter(|id| seen.insert(*id)).try_for_each(|id| members::join_id(db, chat, id))?;

    if let Some(swipe) = &chat.swipe
        && head != old_head
        && !db.turn_is_open(&swipe.session_id)?
        && meanwhile::said(db, chat)?.is_empty()
    {
        chat.swipe = None;
    }
    chat.head = head.map(|head| head.session_id);
    settings::note_missing_greeting(db, chat)?;
    db.put_position(chat)
}

fn by_id(variants: Vec<Variant>) -> IndexMap<String, Variant> {
    variants.into_iter().map(|variant| (variant.id.clone(), variant)).collect()
}

/// Adds the variants that are newer than `known`, with those that lead to them. Where the writer has added the same
/// turn, that one stands for it; the result gives their ids.
fn keep_newer(
    new: &mut IndexMap<String, Variant>,
    old: &IndexMap<String, Variant>,
    known: i64,
) -> HashMap<String, String> {
    let mut kept = HashSet::new();
    for variant in old.values().filter(|variant| variant.version > known) {
        let mut step = Some(variant);
        while let Some(variant) = step.filter(|variant| kept.insert(&variant.id)) {
            step = variant.parent_id.as_ref().filter(|id| !new.contains_key(*id)).and_then(|id| old.get(id));
        }
    }
    let place = |variant: &Variant| (variant.session_id.clone(), variant.first_seq, variant.last_seq);
    let added = new.values().filter(|variant| !kept.is_empty() && !old.contains_key(&variant.id));
    let added: HashMap<_, String> = added.map(|variant| (place(variant), variant.id.clone())).collect();
    let mut kept: Vec<&Variant> = old.values().filter(|variant| kept.contains(&variant.id)).collect();
    kept.sort_by_key(|variant| variant.depth);
    let mut renamed = HashMap::new();
    for variant in kept {
        if let Some(same) = added.get(&place(variant)) {
            renamed.insert(variant.id.clone(), same.clone());
        } else if let Some(theirs) = new.get_mut(&variant.id) {
            // Its place in the tree is the writer's, or the two could make a circle.
            *theirs =
                Variant { node_id: theirs.node_id.clone(), parent_id: theirs.parent_id.clone(), ..variant.clone() };
        } else {
            let parent_id = variant.parent_id.as_ref().map(|id| renamed.get(id).unwrap_or(id).clone());
            new.insert(variant.id.clone(), Variant { parent_id, ..variant.clone() });
        }
    }
    renamed
}

/// Works out the depths and the active path, and leaves each turn with one adopted variant.
fn mark_path(variants: &mut IndexMap<String, Variant>, head: Option<&Head>) {
    for index in 0..variants.len() {
        let parent = variants[index].parent_id.as_ref().and_then(|id| variants.get(id));
        (variants[index].depth, variants[index].active) = (parent.map_or(0, |parent| parent.depth + 1), false);
    }
    let mut step = head.map(|head| head.variant_id.clone());
    while let Some(variant) = step.and_then(|id| variants.get_mut(&id)) {
        (variant.active, variant.left_at, step) = (true, None, variant.parent_id.clone());
    }
    let mut shown: HashMap<String, usize> = HashMap::new();
    for (index, variant) in variants.values().enumerate() {
        let rank = |variant: &Variant| (variant.active, variant.adopted);
        let best = shown.entry(variant.node_id.clone()).or_insert(index);
        if rank(variant) > rank(&variants[*best]) {
            *best = index;
        }
    }
    for (index, variant) in variants.values_mut().enumerate() {
        variant.adopted = shown[&variant.node_id] == index;
    }
}
