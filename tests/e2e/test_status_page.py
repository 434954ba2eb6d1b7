"""The page at /."""
from html.parser import HTMLParser

HOSTILE = "<script>alert(1)</script>&\\\"<img src=x>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self.links = set(), [""], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("href", "src")]
        if tag in ("tr", "p", "h2"):
            self.rows.append("")

    def handle_data(self, data):
        self.rows[-1] += f"{data}|"

    def row(self, start):
        return next(row for row in self.rows if row.startswith(start))


def test_it_shows_rates_remedies_bars_and_cgroups_and_keeps_text_as_text(serve, cgroups, puppet):
    worker = puppet(f"join {cgroups.make('<img src=x>')}")
    exporter = serve(f"""
        max_age: 0
        events: ["cpu-clock:b", "1:4000"]
        metrics: [{{name: "{HOSTILE}", expr: "50 + 0 * cs", unit: "%", help: "{HOSTILE}"}}]
        cgroups: {{match: ['{cgroups.name}/*'], events: [cpu-clock]}}
        processes: [{{name: "{HOSTILE}", pid: {worker.pid}, events: [faults]}}]
    """)
    worker.do("spin 20")
    assert not exporter.reload(f'"{HOSTILE}": 1')
    page = Page(exporter.get("/").body.decode())
    assert not page.tags & {"script", "img", "link"} and "progress" in page.tags
    assert page.links == ["./metrics"]
    assert "100%|bpf|counting" in page.row("cpu-clock|")
    assert "unsupported|open 1:4000" in page.row("1:4000|")
    assert "|50 |%|" in page.row("<script>")
    assert "msec" in page.row(f"{cgroups.name}/<img src=x>|")
    assert "<script>" in page.row("The last reload failed")
