"""A real WordPress on MariaDB, with made-up posts and comments."""

import getpass
import shutil
import signal
import subprocess

from support.needs import need_program
from support.php import OwnDaemon, PhpSite

POSTS = 40

CONFIG = """<?php
define('DB_NAME', 'blog');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{socket}');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '{origin}');
define('WP_SITEURL', '{origin}');
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
PLUGIN = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'No request leaves this site'));
add_filter('pre_wp_mail', '__return_true');
add_action('template_redirect', function () {
    if (!file_exists(ABSPATH . 'private') || is_robots()) return;
    $left = file_get_contents(ABSPATH . 'private');
    if ($left !== '' && is_user_logged_in() && is_single()) {
        file_put_contents(ABSPATH . 'private', $left > 1 ? $left - 1 : '');
        if ($left <= 1) WP_Session_Tokens::destroy_all_for_all_users();
    }
    if (!is_user_logged_in()) {
        wp_redirect(wp_login_url(home_url($_SERVER['REQUEST_URI'])));
        exit;
    }
}, 0);
"""
INSTALL = """
define('WP_INSTALLING', true);
require 'site/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
[, $user, $password, $posts] = $argv;
wp_install('Teas', $user, 'ada@teas.example', true, '', $password);
wp_delete_post(1, true);
$wp_rewrite->set_permalink_structure('/%postname%/');
$kinds = array_map('wp_create_category', ['Green', 'Black', 'White']);
for ($n = 0; $n < $posts; $n++) {
    $id = wp_insert_post([
        'post_title' => "Tea $n", 'post_content' => "All about tea number $n.", 'post_status' => 'publish',
        'post_author' => 1, 'post_date' => sprintf('2020-%02d-%02d 12:00:00', $n % 4 + 1, $n % 28 + 1),
        'post_category' => [$kinds[$n % 3]],
    ]);
    wp_set_post_tags($id, ['leaf' . $n % 5]);
    wp_insert_comment(['comment_post_ID' => $id, 'comment_author' => 'Bo', 'comment_content' => "I like $n."]);
}
delete_option('rewrite_rules');
"""
ROUTER = """
$path = $_SERVER['DOCUMENT_ROOT'] . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
if (file_exists($path)) return false;
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
"""


class WordPress(PhpSite):
    """`posts` are the URLs of its posts."""

    user, password = "ada", "made-up-password"

    def __init__(self):
        self._programs = [need_program(name) for name in ("mariadb-install-db", "mariadbd", "mariadb")]
        super().__init__("wordpress")
        self._database = OwnDaemon("mariadb")
        self._socket = self._database.folder / "socket"
        self._site = self.folder / "site"
        self.login_url = self.origin + "/wp-login.php"
        self.posts = {f"{self.origin}/tea-{number}/" for number in range(POSTS)}

    def start(self):
        install, server, _ = self._programs
        options = ["--no-defaults", f"--datadir={self._database.folder}/data", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        assert not self._database.spawn([install, *options, "--skip-test-db"]).wait(), self._database.log()
        command = [server, *options, "--skip-networking", "--skip-grant-tables", f"--socket={self._socket}"]
        self._database.start(command, lambda: self._sql("CREATE DATABASE blog"))
        shutil.copytree(self.code, self._site, symlinks=True)
        (self._site / "wp-config.php").write_text(CONFIG.format(socket=self._socket, origin=self.origin))
        (self._site / "wp-content" / "mu-plugins").mkdir()
        (self._site / "wp-content" / "mu-plugins" / "tests.php").write_text(PLUGIN)
        self.run("-r", INSTALL, self.user, self.password, POSTS)
        self.serve(self._site, ROUTER)

    def make_private(self, end_sessions_after=None):
        """Send visitors to the sign-in form. Sessions may be ended, once, after so many posts were shown."""
        (self._site / "private").write_text("" if end_sessions_after is None else str(end_sessions_after))

    def make_public(self):
        (self._site / "private").unlink(missing_ok=True)

    def _sql(self, statement):
        command = [self._programs[2], "--no-defaults", f"--socket={self._socket}", "-e", statement]
        subprocess.run(command, check=True, capture_output=True)

    def close(self):
        super().close()
        self._database.stop(signal.SIGTERM)
        self._database.remove()
