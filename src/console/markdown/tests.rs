use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn check(cases: &[(&str, &str)]) {
    for (text, html) in cases {
        assert_eq!(to_html(text).trim(), *html, "{text}");
    }
}

#[test]
fn markdown_and_the_html_that_cards_draw_with_are_kept() {
    check(&[
        ("*She nods.*\n\"Yes.\"", "<p><em>She nods.</em><br>\n\"Yes.\"</p>"),
        ("1 < 2 & `<b>`", "<p>1 &lt; 2 &amp; <code>&lt;b&gt;</code></p>"),
        ("<details open><summary>HP</summary>3</details>", "<details open=\"\"><summary>HP</summary>3</details>"),
        ("<div style=\"color:red;position:fixed\">HP</div>", "<div style=\"color:red\">HP</div>"),
        ("<status>tired</status>", "<p>tired</p>"),
        ("![map](data:image/png;base64,AA==)", "<p><img src=\"data:image/png;base64,AA==\" alt=\"map\"></p>"),
    ]);
}

#[test]
fn emphasis_needs_no_spaces_beside_chinese_punctuation() {
    check(&[
        ("**状态：**正常", "<p><strong>状态：</strong>正常</p>"),
        ("她说*“你好”*就走了", "<p>她说<em>“你好”</em>就走了</p>"),
        ("“*No*,” he said. `*。*`", "<p>“<em>No</em>,” he said. <code>*。*</code></p>"),
    ]);
}

#[test]
fn a_script_is_shown_as_text() {
    check(&[
        ("<script>run()</script>", "<p>&lt;script&gt;run()&lt;/script&gt;</p>"),
        ("Hi <SCRIPT src=x></SCRIPT>", "<p>Hi &lt;SCRIPT src=x&gt;&lt;/SCRIPT&gt;</p>"),
    ]);
}

#[test]
fn nothing_runs_loads_or_borrows_the_consoles_names() {
    check(&[
        ("<img src=x onerror=run()>", "<p><img></p>"),
        ("![cat](https://example.com/cat.png)", "<p><img alt=\"cat\"></p>"),
        ("<div style=\"background:URL(/x)\">a</div>", "<div>a</div>"),
        ("<div style=\"background:u\\72l(/x)\">a</div>", "<div>a</div>"),
        ("<div id=app class=toast onclick=run()>a</div>", "<div>a</div>"),
        ("<style>body{display:none}</style><iframe src=/></iframe><form><input></form>", ""),
    ]);
    for target in ["javascript:run()", "data:text/html,hi", "/tavernd/v1/sessions", "//example.com"] {
        assert!(!to_html(&format!("[a]({target})")).contains("href"), "{target}");
    }
}

#[test]
fn a_text_past_the_limit_is_escaped_whole() {
    let count = MAX_BYTES / 3 + 1;
    assert!(to_html(&"<b>".repeat(count)) == format!("<pre>{}</pre>", "&lt;b&gt;".repeat(count)));
}

#[test]
fn every_word_is_shown_on_its_line() {
    check(&[
        ("I nod <sighs>", "<p>I nod &lt;sighs&gt;</p>"),
        ("<sighs/> No.<br/><a long pause />", "<p>&lt;sighs/&gt; No.<br>&lt;a long pause /&gt;</p>"),
        ("<a long pause> Yes. <i mean it>", "<p>&lt;a long pause&gt; Yes. &lt;i mean it&gt;</p>"),
        ("<div\nI <3 it <!-- so", "<p>&lt;div<br>\nI &lt;3 it &lt;!-- so</p>"),
        ("[Place]: Quay", "<p>[Place]: Quay</p>"),
        ("> [Place]: Quay", "<blockquote>\n<p>[Place]: Quay</p>\n</blockquote>"),
        ("[sighs](quietly)", "<p>[sighs](quietly)</p>"),
        ("One.\n\n    *Two.*\n\n\tThree.", "<p>One.</p>\n<p><em>Two.</em></p>\n<p>Three.</p>"),
        ("<status>\nHP: 3\nMP: 4\n</status>", "<p>HP: 3<br>\nMP: 4</p>"),
        ("<hp>3</hp>\r\n<mp>4</mp>", "<p>3<br>\n4</p>"),
        ("<title>One</title> <template>two</template>", "<p>One two</p>"),
        ("Dusk.\n---\nDawn.\n===", "<p>Dusk.</p>\n<hr>\n<p>Dawn.<br>\n===</p>"),
        ("~~~ Later ~~~\nRain.", "<p>~~~ Later ~~~<br>\nRain.</p>"),
        ("```HP: 3\nMP: 4\n```", "<pre><code>HP: 3\nMP: 4\n</code></pre>"),
        ("3. Run\n7. Hide", "<ol start=\"3\">\n<li>Run</li>\n<li value=\"7\">Hide</li>\n</ol>"),
        (
            "|a|\n|-|\n|b|c|",
            "<table><thead><tr><th>a</th></tr></thead><tbody>\n<tr><td>b|c</td></tr>\n</tbody></table>",
        ),
        ("⸢0⸣ &#x2E22;0&#x2E23; <b>x</b>", "<p>⸢0⸣ ⸢0⸣ <b>x</b></p>"),
    ]);
}

#[test]
fn markdown_and_html_keep_their_structure() {
    check(&[
        ("- a\n    - b\n- c", "<ul>\n<li>a\n<ul>\n<li>b</li>\n</ul>\n</li>\n<li>c</li>\n</ul>"),
        ("  ```js\n  if (a<b) ~c\n\n    <i>\n  ```", "<pre><code>if (a&lt;b) ~c\n\n  &lt;i&gt;\n</code></pre>"),
        (
            "<table>\n <tr>\n  <td>*a*</td>\n </tr>\n</table>",
            "<table><tbody><tr><td><em>a</em></td></tr></tbody></table>",
        ),
        ("<div>\n<b>a</b>\n<b>b</b>: c\nd\n\ne\n</div>", "<div><b>a</b>\n<b>b</b>: c<br>\nd<br>\n<br>\ne</div>"),
        ("<div\n  title=\"a > b\"\n>c<br>\nd</div>", "<div title=\"a &gt; b\">c<br>d</div>"),
        ("<!-- a\n\nb --><style>\n* {}\n\n</style><Panel id=1/>c", "<p>c</p>"),
        ("<pre>*a*\n  b</pre>", "<pre>*a*\n  b</pre>"),
        ("* * *\n\\*a\\* \\<b>", "<hr>\n<p>*a* &lt;b&gt;</p>"),
    ]);
    assert!(to_html("[a](https://example.com/~b)").contains("href=\"https://example.com/~b\""));
    assert!(to_html("<details>\n|a|\n|-|\n|b|\n</details>\nc").ends_with("</table>\n</details>c"));
}

#[test]
fn markup_that_would_multiply_is_shown_as_plain_text() {
    let unclosed: String = (0..2500).map(|id| format!("<b id={id}>")).collect();
    let texts = [
        unclosed + &"<p>x".repeat(5000),
        ">".repeat(127 << 10),
        "<div>".repeat(20_000),
        format!("<p><b title=\"{}\">{}", "x".repeat(50_000), "<p>x".repeat(10_000)),
        format!("{}\n{}\n{}", "|a".repeat(1000), "|-".repeat(1000), "b\n".repeat(1000)),
    ];
    for text in texts {
        let (html, steps) = metered(&text);
        assert!(html == plain(&text) && steps <= 100_000, "{steps} steps for {text:.50}");
    }
}

/// The HTML, and the parser's steps. The sanitiser, if it runs, takes the same ones.
fn metered(text: &str) -> (String, usize) {
    meter::STEPS.set(0);
    (to_html(text), meter::STEPS.get())
}

/// Pieces of Markdown and HTML that nest, reopen or swallow what follows them.
fn fragment() -> impl Strategy<Value = &'static str> {
    #[rustfmt::skip]
    let fragments = vec![
        "<b>", "</b>", "<b title=#>", "<a href=https://example.com/#>", "<font color=#>", "<p>", "</p>", "<div>", "</div>",
        "<table>", "<td>", "</table>", "<li>", "<x>", "</x>", "<pre>", "</pre>", "<script>", "</script>", "<style>",
        "<svg onload=a>", "<!--", "<a b='", "\"", "<", ">", "> ", "- ", "1. ", "    ", "\n", "\n\n", "*", "**", "_", "~",
        "~~", "`", "```", "|", "|-", "[", "](", ")", "![", "]: ", "\\", "&", "---", "x", "灯", "⸢", "⸣",
    ];
    prop::sample::select(fragments)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_rendered_within_bounds(
        runs in prop::collection::vec((prop::collection::vec(fragment(), 1..5), prop_oneof![1..3usize, 1..200usize]), 1..5),
    ) {
        let repeated = |(run, times): &(Vec<&str>, usize)| {
            (0..*times).map(|number| run.concat().replace('#', &number.to_string())).collect::<String>()
        };
        let text: String = runs.iter().map(repeated).collect();
        let (html, steps) = metered(&text);
        prop_assert!(steps <= 100 * text.len() + 100, "{steps} steps for {} bytes", text.len());
        prop_assert!(html.len() <= 100 * text.len() + 100, "{} bytes of {}", html.len(), text.len());
        let (mut depth, mut deepest) = (0, 0);
        for tag in html.split('<').skip(1) {
            let is_void = ["br", "hr", "img"].iter().any(|name| tag.starts_with(name));
            depth += if tag.starts_with('/') { -1 } else { i32::from(!is_void) };
            deepest = deepest.max(depth);
            prop_assert!(!["script", "style", "svg", "x"].iter().any(|name| tag.starts_with(name)));
        }
        prop_assert!(deepest <= 400, "{deepest} levels");
    }

    #[test]
    fn no_word_of_prose_is_lost(
        shapes in prop::collection::vec(prop::sample::select(vec![
            "#", "<#>", "<#/>", "<i #>", "[#]: a", "[a]: #", "[a](#)", "*#*", "**#:**", "~#~", "<x>#</x>", "\n", "\n\n", "\n    ",
            "\n---\n", "\n- ", "\n> ", "\n| a |\n|-|\n", " | ", "\n<div>\n", "\n</div>\n", "`#`",
        ]), 1..12),
    ) {
        let word = |number| format!("word{number}z");
        let text: String = shapes.iter().enumerate().map(|(number, shape)| shape.replace('#', &word(number)) + " ").collect();
        let html = to_html(&text);
        for number in (0..shapes.len()).filter(|number| shapes[*number].contains('#')) {
            prop_assert!(html.contains(&word(number)), "{text:?} gives {html:?}");
        }
    }
}
