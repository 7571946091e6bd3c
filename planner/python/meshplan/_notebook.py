"""A report's page in a notebook. A frame keeps its style and script apart from the notebook's."""

# These two scripts fit the frame to its page, up to a height that shows a plan's first pictures.
INSIDE = """<script>
const tellHeight = () => parent.postMessage(document.documentElement.offsetHeight, "*");
new ResizeObserver(tellHeight).observe(document.documentElement);
addEventListener("message", tellHeight);
</script>"""

# Where a notebook forbids this, the frame keeps its first height and scrolls.
OUTSIDE = ("window.addEventListener('message', event => { "
           "if (event.source === this.contentWindow && event.data > 0) "
           "this.style.height = Number(event.data) + 2 + 'px' }); "
           "this.contentWindow.postMessage('height', '*')")

STYLE = "width: calc(100% - 2px); height: 800px; max-height: 1400px; border: 1px solid #8886"


def framed(page: str) -> str:
    page = page.replace("</head>", INSIDE + "</head>", 1)
    quoted = page.replace("&", "&amp;").replace('"', "&quot;")
    return (f'<iframe title="meshplan report" sandbox="allow-scripts" onload="{OUTSIDE}" '
            f'style="{STYLE}" srcdoc="{quoted}"></iframe>')
