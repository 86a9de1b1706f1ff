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
        (402, r#"{"error":{"message":"Why."}}"#, "QUOTA"),
        (400, r#"{"error":{"message":"Why.","code":"context_length_exceeded"}}"#, "CONTEXT_WINDOW_EXCEEDED"),
        (400, r#"[{"error":{"code":400,"message":"Why.","details":[{"reason":"API_KEY_INVALID"}]}}]"#, "AUTH"),
        (403, r#"{"error":{"code":403,"message":"Why.","metadata":{"flagged_input":"…"}}}"#, "CONTENT_FILTER"),
        (502, r#"{"error":{"message":"Provider returned error","metadata":{"raw":"Why."}}}"#, "SERVER"),
        (529, r#"{"type":"error","error":{"type":"overloaded_error","message":"Why."}}"#, "SERVER"),
        (503, r#"{"detail":{"msg":"Why.","type":"service_unavailable"}}"#, "SERVER"),
        (404, r#"{"error":"Why."}"#, "NOT_FOUND"),
        (422, r#"{"object":"error","message":"Why."}"#, "INVALID_REQUEST"),
        (408, "\nWhy.\r\n", "SERVER"),
    ];
    for (status, body, code) in cases {
        let failure = Failure::refused(status, &HeaderMap::new(), body).presentable(None);
        assert_eq!((failure.kind.code(), failure.status), (code, Some(status)), "{body}");
        assert!(failure.message.ends_with(" Why."), "{}", failure.message);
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
