//! S3's `DeleteObjects`.

use quick_xml::escape::{escape, unescape};

use super::{Action, Call, State};

/// Deletes each key that the hook does not fail, and returns the reply.
pub(super) fn in_bulk(State { tree, hook, .. }: &mut State, request: &str) -> String {
    let keys = request.split("<Key>").skip(1).filter_map(|rest| rest.split("</Key>").next());
    let (mut reply, is_quiet) = (String::from("<DeleteResult>"), request.contains("<Quiet>true"));
    assert!(keys.clone().count() <= 1000, "S3 takes no more than 1,000 keys");
    for key in keys.map(|key| unescape(key).unwrap()) {
        if let Some(Action::Fail(_, code)) =
            hook.as_mut().map(|hook| hook(Call::Delete { key: &key }, tree))
        {
            reply += &format!("<Error><Key>{}</Key><Code>{code}</Code></Error>", escape(key));
            continue;
        }
        tree.objects.remove(&*key);
        if !is_quiet {
            reply += &format!("<Deleted><Key>{}</Key></Deleted>", escape(key));
        }
    }
    reply + "</DeleteResult>"
}
