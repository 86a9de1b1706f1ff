//! The sandbox's thread. The functions of [`host`] are all that its JavaScript can reach, and none of them does I/O.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, thread};

use fastrand::Rng;
use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::function::Func;
use rquickjs::{Coerced, Context, Ctx, Exception, Function, Module, Object, Promise, Runtime, Value};

use super::modules::Modules;
use super::yaml;

pub const MAX_MEMORY: usize = 128 << 20;
const MAX_STACK: usize = 4 << 20;
/// QuickJS counts only its own frames.
const THREAD_STACK: usize = 2 * MAX_STACK;

/// No `performance`, which is a second clock, and no `WeakRef`, which shows when garbage is collected.
type Intrinsics = (
    intrinsic::Date,
    intrinsic::Eval,
    intrinsic::RegExpCompiler,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
);

pub struct Call {
    pub module: &'static str,
    pub export: &'static str,
    /// JSON, as the result is.
    pub input: String,
    pub now: i64,
    pub seed: u64,
}

pub enum Report {
    /// The script waits for the answer. An error is thrown in it.
    Question(String, Sender<Result<String, String>>),
    Done(Result<String, Thrown>),
}

pub struct Thrown {
    pub message: String,
    pub stack: String,
}

/// The thread ends when `calls` does, and any script in it once `stop` is set.
pub fn spawn(calls: Receiver<Call>, reports: Sender<Report>, stop: Arc<AtomicBool>) -> io::Result<()> {
    let builder = thread::Builder::new().name("card-script".into()).stack_size(THREAD_STACK);
    builder.spawn(move || drop(serve(calls, reports, stop))).map(drop)
}

fn serve(calls: Receiver<Call>, reports: Sender<Report>, stop: Arc<AtomicBool>) -> rquickjs::Result<()> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(MAX_MEMORY);
    runtime.set_max_stack_size(MAX_STACK);
    // Most turns never get this far, and so end without a search for cycles.
    runtime.set_gc_threshold(MAX_MEMORY / 16);
    runtime.set_interrupt_handler(Some(Box::new(move || stop.load(Ordering::Relaxed))));
    runtime.set_loader(Modules, Modules);
    let dice = Rc::new(RefCell::new(Rng::with_seed(0)));
    Context::custom::<Intrinsics>(&runtime)?.with(|js| {
        js.globals().set("host", host(&js, Rc::clone(&dice), reports.clone())?)?;
        let dispatch: Function = Module::import(&js, "main.js")?.finish::<Object>()?.get("dispatch")?;
        for Call { module, export, input, now, seed } in calls {
            dice.borrow_mut().seed(seed);
            let result =
                dispatch.call::<_, Promise>((module, export, input, now as f64)).and_then(|promise| promise.finish());
            let result = result.map_err(|error| thrown(&js, error));
            // What a script has left waiting counts towards its own time, and not towards the next one's.
            let left = js.drain_jobs().map_err(|job| match job.into_value(&js) {
                Ok(value) => described(value),
                Err(error) => thrown(&js, error),
            });
            _ = reports.send(Report::Done(result.and_then(|json| left.map(|()| json))));
        }
        Ok(())
    })
}

/// `js/host.js` describes it.
fn host<'js>(js: &Ctx<'js>, dice: Rc<RefCell<Rng>>, reports: Sender<Report>) -> rquickjs::Result<Object<'js>> {
    let ask = move |js: Ctx<'js>, question: String| {
        let (reply, answer) = mpsc::channel();
        _ = reports.send(Report::Question(question, reply));
        or_throw(&js, answer.recv().unwrap_or_else(|_| Err("the script has been stopped".into())))
    };
    let evaluate = |js: Ctx<'js>, name: String, code: String| {
        let mut options = EvalOptions::default();
        (options.strict, options.filename) = (false, Some(name));
        js.eval_with_options::<Value<'js>, _>(code, options)
    };
    let evaluate_module = |js: Ctx<'js>, name: String, code: String| Module::evaluate(js, name, code);
    let parse_yaml = |js: Ctx<'js>, text: String| or_throw(&js, yaml::parse(&text).map(|value| value.to_string()));
    let write_yaml = |js: Ctx<'js>, json: String| {
        or_throw(&js, serde_json::from_str(&json).map(|value| yaml::write(&value)).map_err(|error| error.to_string()))
    };
    let host = Object::new(js.clone())?;
    host.set("random", Func::from(move || dice.borrow_mut().f64()))?;
    host.set("ask", Func::from(ask))?;
    host.set("evaluate", Func::from(evaluate))?;
    host.set("evaluateModule", Func::from(evaluate_module))?;
    host.set("parseYaml", Func::from(parse_yaml))?;
    host.set("writeYaml", Func::from(write_yaml))?;
    Ok(host)
}

fn or_throw(js: &Ctx, result: Result<String, String>) -> rquickjs::Result<String> {
    result.map_err(|message| Exception::throw_message(js, &message))
}

fn thrown(js: &Ctx, error: rquickjs::Error) -> Thrown {
    let message = match error {
        rquickjs::Error::Exception => return described(js.catch()),
        rquickjs::Error::WouldBlock => "Error: it awaits something that never comes".to_owned(),
        other => other.to_string(),
    };
    Thrown { message, stack: String::new() }
}

fn described(value: Value) -> Thrown {
    let stack = value.as_object().and_then(|error| error.get("stack").ok()).unwrap_or_default();
    let message = value.get::<Coerced<String>>().map_or_else(|_| "something that has no text".into(), |text| text.0);
    // Reading either may have thrown in its turn.
    drop(value.ctx().catch());
    Thrown { message, stack }
}
