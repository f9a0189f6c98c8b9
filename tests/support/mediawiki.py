"""A real MediaWiki on SQLite, with made-up articles."""

from urllib.parse import quote

from support.php import PhpSite

TITLES = [f"Tea_{number}" for number in range(13)] + ["History", "Edit:_A_Tea_Story", "Thé_vert"]

ROUTER = """
$path = parse_url('http://host' . $_SERVER['REQUEST_URI'], PHP_URL_PATH);
if ($path !== '/' && !str_starts_with($path, '/wiki/')) return false;
$_SERVER['SCRIPT_NAME'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
"""
SETTINGS = """
$wgArticlePath = '{article_path}';
$wgUsePathInfo = {short};
$wgJobRunRate = 0;
$wgParserCacheType = CACHE_NONE;
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
$wgCacheDirectory = __DIR__ . '/cache';
$wgLocalisationCacheConf['store'] = 'array';
"""


class MediaWiki(PhpSite):
    """`articles` are the URLs of its articles, each of which has two versions."""

    def __init__(self, language="en", short_urls=True):
        super().__init__("mediawiki")
        self._language = language
        self._article_path = "/wiki/$1" if short_urls else "/index.php?title=$1"
        self.articles = {self.origin + self._article_path.replace("$1", quote(t, ":")) for t in TITLES}

    def start(self):
        scripts, settings = self.code / "maintenance", self.folder / "LocalSettings.php"
        self.run(
            scripts / "install.php",
            *("--dbtype=sqlite", f"--dbpath={self.folder}", f"--confpath={self.folder}", "--skins=Vector"),
            *(f"--server={self.origin}", "--scriptpath=", f"--lang={self._language}"),
            *("--pass=a made-up password", "Teas", "Ada"),
        )
        short = str("?" not in self._article_path).lower()
        with settings.open("a") as file:
            file.write(SETTINGS.format(article_path=self._article_path, short=short))
        self.env = {"MW_CONFIG_FILE": str(settings)}
        (self.folder / "pages.xml").write_text(self._dump())
        self.run(scripts / "importDump.php", self.folder / "pages.xml")
        self.run(scripts / "edit.php", "MediaWiki:Mainpage", stdin=TITLES[0])
        self.serve(self.code, ROUTER)

    def _dump(self):
        pages = []
        for number, title in enumerate(TITLES):
            text = f"All about {title}. See [[{TITLES[number - 1]}]] and [[Unwritten {number}]]. [[Category:Teas]]"
            versions = "".join(
                f"<revision><timestamp>2020-01-0{day}T00:00:00Z</timestamp><contributor><username>Ada</username>"
                f"</contributor><text>{words}</text></revision>"
                for day, words in ((1, "A stub."), (2, text))
            )
            pages.append(f"<page><title>{title}</title><ns>0</ns>{versions}</page>")
        return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{"".join(pages)}</mediawiki>'
