use reqwest::header::HeaderName;

use super::*;

fn refused(status: u16, headers: &[(&'static str, &str)]) -> Failure {
    let headers = headers.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
    Failure::refused(status, &headers.collect(), "")
}

#[test]
fn the_delay_doubles_for_five_retries() {
    let failure = refused(503, &[]);
    for (failed, millis) in (1..).zip([500, 1000, 2000, 4000, 8000]) {
        let delay = failure.retry_delay(failed).unwrap().as_millis();
        assert!((millis * 9 / 10 - 1..=millis * 11 / 10).contains(&delay), "{delay} ms after {failed}");
    }
    assert_eq!(failure.retry_delay(6), None);
}

#[test]
fn the_service_may_say_when_and_whether_to_retry() {
    let delay = |status, headers: &[_]| refused(status, headers).retry_delay(1).map(|delay| delay.as_millis());
    assert_eq!(delay(429, &[("retry-after", "1.5")]), Some(1500));
    assert_eq!(delay(429, &[("retry-after", "9"), ("retry-after-ms", "20")]), Some(20));
    assert_eq!(delay(429, &[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(0));
    assert_eq!(delay(429, &[("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT")]), None);
    assert_eq!(delay(429, &[("retry-after", "121")]), None);
    assert_eq!(delay(503, &[("x-should-retry", "false")]), None);
    assert_eq!(delay(400, &[("retry-after", "1")]), None);
    assert_eq!(delay(400, &[("retry-after", "1"), ("x-should-retry", "true")]), Some(1000));
    for nonsense in ["soon", "-1", "NaN", "1e400"] {
        assert!(delay(429, &[("retry-after", nonsense)]).is_some_and(|delay| delay <= 550), "{nonsense}");
    }
}

#[test]
fn each_vendors_error_is_understood() {
    let cases = [
        (429, r#"{"error":{"message":"Why.","type":"insufficient_quota","code":null}}"#, "QUOTA"),
        (429, r#"{"error":{"message":"Why.","type":"requests"}}"#, "RATE_LIMIT"),
        (429, r#"{"error":{"message":"Quota exceeded: input token count per minute. Why."}}"#, "RATE_LIMIT"),
        (429, r#"{"error":{"message":"Why.","details":{"error_code":"contract_spend_limit_reached"}}}"#, "QUOTA"),
        (403, r#"{"type":"error","error":{"type":"billing_error","message":"Why."}}"#, "QUOTA"),
        (403, r#"{"error":{"code":403,"message":"Key limit exceeded. Why."}}"#, "QUOTA"),
        (400, r#"{"code":"invalid-argument","error":"Incorrect API key provided. Why."}"#, "AUTH"),
        (402, r#"{"error":{"message":"Why."}}"#, "QUOTA"),
        (400, r#"{"error":{"message":"Why.","code":"context_length_exceeded"}}"#, "CONTEXT_WINDOW_EXCEEDED"),
        (400, r#"[{"error":{"code":400,"message":"Why.","details":[{"reason":"API_KEY_INVALID"}]}}]"#, "AUTH"),
        (403, r#"{"error":{"code":403,"message":"Why.","metadata":{"flagged_input":"…"}}}"#, "CONTENT_FILTER"),
        (502, r#"{"error":{"message":"Provider returned error","metadata":{"raw":"Why."}}}"#, "SERVER"),
        (529, r#"{"type":"error","error":{"type":"overloaded_error","message":"Why."}}"#, "SERVER"),
        (503, r#"{"detail":{"msg":"Why.","type":"service_unavailable"}}"#, "SERVER"),
        (404, r#"{"error":"Why."}"#, "NOT_FOUND"),
        (422, r#"{"object":"error","message":"Why."}"#, "INVALID_REQUEST"),
        (500, r#"{"error":"Out of memory at this context size. Why."}"#, "SERVER"),
        (408, "\nWhy.\r\n", "SERVER"),
    ];
    for (status, body, code) in cases {
        let failure = Failure::refused(status, &HeaderMap::new(), body).presentable(None);
        assert_eq!((failure.kind.code(), failure.status), (code, Some(status)), "{body}");
        assert!(failure.message.ends_with(" Why."), "{}", failure.message);
    }
}

#[test]
fn gemini_may_give_the_wait_in_its_body() {
    let body = r#"[{"error":{"code":429,"details":[{"violations":[]},{"@type":"RetryInfo","retryDelay":"40s"}]}}]"#;
    assert_eq!(Failure::refused(429, &HeaderMap::new(), body).retry_delay(1), Some(Duration::from_secs(40)));
}

#[test]
fn an_overflow_carries_the_numbers_that_the_service_gave() {
    let both = [
        "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
        "maximum context length is 8192 tokens. However, you requested 9300 tokens (9000 in the messages, 300 in the completion)",
        "This model's maximum context length is 8192 tokens. However, your request has 9000 input tokens.",
        "prompt is too long: 9000 tokens > 8192 maximum",
        "input length and `max_tokens` exceed context limit: 9000 + 300 > 8192",
        r#"[{"error":{"message":"The input token count (9000) exceeds the maximum number of tokens allowed (8192)."}}]"#,
        "Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8192 maximum context length",
        "This model's maximum prompt length is 8,192 but the request contains 9,000 tokens.",
        r#"{"error":{"code":400,"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}"#,
        "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 8192 tokens",
        "The number of tokens to keep is greater than the context length (n_keep: 9000>= n_ctx: 8192)",
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "Input length 9000 exceeds the maximum allowed input length of 8192 tokens.",
        "Requested tokens (9000) exceed context window of 8192",
        "The input token count is 9000 but model only supports up to 8192.",
    ];
    let others = [
        (
            "Request too large for model `a-70b` on tokens per minute (TPM): Limit 8192, Requested 9300",
            None,
            Some(8192),
        ),
        ("Your request exceeded model token limit: 8192 (requested: 9300)", None, Some(8192)),
        ("Range of input length should be [1, 8192]", None, Some(8192)),
        ("Prompt exceeds max length", None, None),
        ("invalid params, context window exceeds limit", None, None),
        ("Please reduce the length of the messages or completion.", None, None),
    ];
    for (body, prompt_tokens, limit) in both.map(|body| (body, Some(9000), Some(8192))).into_iter().chain(others) {
        let remedy = Failure::refused(400, &HeaderMap::new(), body).remedy;
        assert_eq!(remedy, Some(Remedy::Trim(Overflow { prompt_tokens, limit })), "{body}");
    }
}

#[test]
fn no_part_of_the_key_survives_wherever_the_message_is_cut() {
    let key = ApiKey::parse("sk-0123456789").unwrap();
    for padding in MAX_MESSAGE - 120..MAX_MESSAGE {
        let body = format!("{}sk-0123456789", "x".repeat(padding));
        let message = Failure::refused(401, &HeaderMap::new(), &body).presentable(key.as_ref()).message;
        assert!(!message.contains("sk-") && message.len() <= MAX_MESSAGE, "{message}");
    }
}

#[test]
fn a_web_page_is_quoted_by_its_words() {
    let page = "<!DOCTYPE html><html><head><style>p > b { color: red }</style><script>if (a<b) go()</script></head>\n\
                <body><h1>502 Bad&nbsp;Gateway</h1><hr><center>Try again &amp; again</center></body></html>";
    let failure = Failure::refused(502, &HeaderMap::new(), page).presentable(None);
    assert_eq!(failure.message, "the model service failed (502). It said: 502 Bad Gateway Try again & again");
}
