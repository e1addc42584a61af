//! Other people's Markdown as HTML that runs nothing and fetches nothing.

use pulldown_cmark::{Alignment, Event, LinkType, Options, Parser, Tag, TagEnd, html};

const EXTENSIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

const TICKED: &str = r#"<span class="box">☑</span> "#;
const UNTICKED: &str = r#"<span class="box">☐</span> "#;

/// HTML in the text is shown as it is written. An image becomes a link to it, and a link that does not lead to the
/// web or to mail becomes its words.
pub fn to_html(text: &str) -> String {
    // Whether each link or image that is open was kept.
    let mut open: Vec<bool> = Vec::new();
    let harmless = |event| match event {
        Event::Html(text) | Event::InlineHtml(text) => (!is_comment(&text)).then_some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Html("<pre>".into())),
        Event::End(TagEnd::HtmlBlock) => Some(Event::Html("</pre>".into())),
        Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
            let is_kept = !open.contains(&true) && (link_type == LinkType::Email || is_safe(&dest_url));
            open.push(is_kept);
            is_kept.then(|| Event::Start(Tag::Link { link_type, dest_url, title: "".into(), id: "".into() }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => open.pop()?.then_some(Event::End(TagEnd::Link)),
        Event::TaskListMarker(is_ticked) => Some(Event::InlineHtml(if is_ticked { TICKED } else { UNTICKED }.into())),
        // The page's policy allows no style attribute, which is how a column would be aligned.
        Event::Start(Tag::Table(columns)) => Some(Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))),
        other => Some(other),
    };
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(without_last_rule(text), EXTENSIONS).filter_map(harmless));
    page
}

/// Task tools mark the parts of an item with comments of one line.
fn is_comment(html: &str) -> bool {
    html.trim().strip_prefix("<!--").and_then(|rest| rest.split_once("-->")).is_some_and(|(_, after)| after.is_empty())
}

fn is_safe(address: &str) -> bool {
    let starts = |start: &&str| address.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    ["https://", "http://", "mailto:"].iter().any(starts)
}

/// A rule at the end only parts the item from the next one in its file.
fn without_last_rule(text: &str) -> &str {
    if text == "---" { "" } else { text.strip_suffix("\n\n---").unwrap_or(text) }
}

#[cfg(test)]
mod tests {
    use super::to_html;

    #[test]
    fn html_is_shown_as_text() {
        assert_eq!(to_html("a <img src=x onerror=f()>"), "<p>a &lt;img src=x onerror=f()&gt;</p>\n");
        assert_eq!(to_html("<script>f()</script>"), "<pre>&lt;script&gt;f()&lt;/script&gt;</pre>");
        assert_eq!(to_html("a <!-- b -->"), "<p>a </p>\n");
    }

    #[test]
    fn only_links_to_the_web_and_to_mail_stay_links() {
        assert_eq!(to_html("[a](HTTPS://a.example/\"x)"), "<p><a href=\"HTTPS://a.example/%22x\">a</a></p>\n");
        assert_eq!(to_html("<a@a.example>"), "<p><a href=\"mailto:a@a.example\">a@a.example</a></p>\n");
        for address in ["javascript:f()", "JaVa&#83;cript:f()", "< javascript:f()>", "data:text/html,x", "//a", "a.md"]
        {
            assert_eq!(to_html(&format!("[a]({address})")), "<p>a</p>\n", "{address}");
        }
        assert_eq!(to_html("<javascript:f()>"), "<p>javascript:f()</p>\n");
    }

    #[test]
    fn an_image_becomes_a_link_or_its_words() {
        assert_eq!(to_html("![a](https://a.example/a.png)"), "<p><a href=\"https://a.example/a.png\">a</a></p>\n");
        let badge = "[![a](https://a.example/a.png)](https://b.example)";
        assert_eq!(to_html(badge), "<p><a href=\"https://b.example\">a</a></p>\n");
    }
}
