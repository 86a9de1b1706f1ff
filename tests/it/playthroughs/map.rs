//! The map of a chat's branches.

use super::*;

impl Game {
    async fn branches(&self, client: &Client) -> Vec<Value> {
        list(&client.get(&format!("{}/branches", self.url)).await.ok()["branches"]).to_vec()
    }
}

/// Each branch as its parent's place in the list, its turns, and its first and last reply.
fn outline(branches: &[Value]) -> Vec<String> {
    let line = |branch: &Value| {
        let parent = branches.iter().position(|other| other["variantId"] == branch["parentId"]);
        let [first, last] = ["first", "last"].map(|end| branch[end]["reply"].as_str().unwrap_or_default());
        format!("{parent:?} {}+{} {first}..{last}", branch["turnIndex"], branch["turnCount"])
    };
    branches.iter().map(line).collect()
}

#[tokio::test]
async fn every_variant_is_on_one_branch_and_each_branch_can_be_chosen() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    assert_eq!(game.branches(&server).await, [] as [Value; 0]);
    game.say(&server, &["a", "b", "c"]).await;
    game.swipe_at(&server, 2, "C").await;
    game.edit_text(&server, "echo: b", "edited").await;
    game.swipe_at(&server, 1, "B").await;
    game.say(&server, &["d"]).await;
    game.post(&server, "roll-back", json!({ "nodeId": game.turn_at(&server, 1).await["nodeId"] })).await.ok();

    let branches = game.branches(&server).await;
    assert_eq!(
        outline(&branches),
        ["None 0+2 echo: a..B", "Some(0) 1+2 edited..C", "Some(1) 2+1 echo: c..", "Some(0) 2+1 echo: d.."]
    );
    assert_eq!(branches[3]["first"], json!({ "message": "d", "reply": "echo: d", "speaker": "Odo" }));

    for (branch, last) in branches[1..].iter().zip(["C", "echo: c", "echo: d"]) {
        game.return_to(&server, branch).await;
        assert_eq!(game.shown(&server).await.last().unwrap(), last);
        assert_eq!(game.branches(&server).await[0]["variantId"], branch["variantId"]);
    }
}

#[tokio::test]
async fn other_first_turns_leave_the_active_path_at_its_start() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    game.say(&server, &["a"]).await;
    game.swipe_at(&server, 0, "A").await;
    assert_eq!(outline(&game.branches(&server).await), ["None 0+1 A..", "Some(0) 0+1 echo: a.."]);
}
