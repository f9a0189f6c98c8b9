SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA skitter_default;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE skitter_default.attempts (
    url_id bigint NOT NULL,
    at double precision NOT NULL,
    status bigint,
    reason text,
    detail text
);
CREATE TABLE skitter_default.change_rows (
    seq bigint NOT NULL,
    url_id bigint NOT NULL,
    change text NOT NULL,
    at double precision NOT NULL,
    status bigint,
    page bigint NOT NULL,
    previous bigint
);
CREATE TABLE skitter_default.reservations (
    backend integer NOT NULL,
    xid bigint NOT NULL,
    budget bigint NOT NULL,
    page bigint NOT NULL,
    pages bigint NOT NULL,
    item bigint NOT NULL,
    items bigint NOT NULL,
    change bigint NOT NULL,
    changes bigint NOT NULL
);
CREATE VIEW skitter_default.horizon AS
 SELECT COALESCE(min(reservations.page), '4611686018427387904'::bigint) AS page,
    COALESCE(min(reservations.item), '4611686018427387904'::bigint) AS item,
    COALESCE(min(reservations.change), '4611686018427387904'::bigint) AS change
   FROM skitter_default.reservations
  WHERE
        CASE
            WHEN (NOT pg_is_in_recovery()) THEN (reservations.xid IN ( SELECT txid_snapshot_xip(txid_current_snapshot()) AS txid_snapshot_xip))
            WHEN ((reservations.xid >= txid_snapshot_xmin(txid_current_snapshot())) AND (reservations.xid < txid_snapshot_xmax(txid_current_snapshot()))) THEN (txid_status(reservations.xid) <> 'aborted'::text)
            ELSE NULL::boolean
        END;
CREATE VIEW skitter_default.changes AS
 SELECT change_rows.seq,
    change_rows.url_id,
    change_rows.change,
    change_rows.at,
    change_rows.status,
    change_rows.page,
    change_rows.previous
   FROM skitter_default.change_rows
  WHERE ((change_rows.seq + 0) <
        CASE
            WHEN (current_setting('skitter.writer'::text, true) = 'True'::text) THEN '4611686018427387904'::bigint
            ELSE ( SELECT horizon.change
               FROM skitter_default.horizon)
        END);
CREATE TABLE skitter_default.crawl (
    uid text NOT NULL,
    format bigint NOT NULL,
    facts text NOT NULL,
    counts text NOT NULL
);
CREATE TABLE skitter_default.cursors (
    output text NOT NULL,
    "position" text,
    worker text,
    claimed_until double precision
);
CREATE TABLE skitter_default.hosts (
    id bigint NOT NULL,
    name text NOT NULL,
    domain text NOT NULL,
    shard bigint NOT NULL,
    due double precision,
    active bigint DEFAULT 0 NOT NULL,
    ready_at double precision DEFAULT 0 NOT NULL,
    delay double precision DEFAULT 0 NOT NULL,
    latency double precision DEFAULT 0 NOT NULL,
    requests bigint DEFAULT 0 NOT NULL,
    throttled bigint DEFAULT 0 NOT NULL,
    addresses text,
    pages bigint DEFAULT 0 NOT NULL,
    changes bigint DEFAULT 0 NOT NULL,
    watched double precision DEFAULT 0 NOT NULL,
    mirror_of text,
    postponed text,
    detail text
);
CREATE TABLE skitter_default.item_rows (
    seq bigint NOT NULL,
    url_id bigint NOT NULL,
    item text NOT NULL
);
CREATE VIEW skitter_default.items AS
 SELECT item_rows.seq,
    item_rows.url_id,
    item_rows.item
   FROM skitter_default.item_rows
  WHERE ((item_rows.seq + 0) <
        CASE
            WHEN (current_setting('skitter.writer'::text, true) = 'True'::text) THEN '4611686018427387904'::bigint
            ELSE ( SELECT horizon.item
               FROM skitter_default.horizon)
        END);
CREATE TABLE skitter_default.links (
    url_id bigint NOT NULL,
    links bytea NOT NULL
);
CREATE TABLE skitter_default.pack_store (
    location text NOT NULL,
    folder text NOT NULL,
    state text,
    writer text,
    compactor text,
    steps bigint DEFAULT 0 NOT NULL,
    compacted bigint DEFAULT 0 NOT NULL
);
CREATE TABLE skitter_default.page_rows (
    seq bigint NOT NULL,
    url_id bigint NOT NULL,
    host bigint NOT NULL,
    url text NOT NULL,
    superseded bigint DEFAULT 0 NOT NULL,
    status bigint NOT NULL,
    fetched_at double precision NOT NULL,
    elapsed double precision NOT NULL,
    depth bigint NOT NULL,
    rendered bigint NOT NULL,
    content_type text NOT NULL,
    charset text,
    title text,
    digest bytea,
    duplicate_of text,
    head bytea NOT NULL,
    content bytea,
    body bytea,
    place bytea
);
ALTER TABLE ONLY skitter_default.page_rows ALTER COLUMN content SET STORAGE EXTERNAL;
ALTER TABLE ONLY skitter_default.page_rows ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE VIEW skitter_default.pages AS
 SELECT page_rows.seq,
    page_rows.url_id,
    page_rows.host,
    page_rows.url,
    page_rows.superseded,
    page_rows.status,
    page_rows.fetched_at,
    page_rows.elapsed,
    page_rows.depth,
    page_rows.rendered,
    page_rows.content_type,
    page_rows.charset,
    page_rows.title,
    page_rows.digest,
    page_rows.duplicate_of,
    page_rows.head,
    page_rows.content,
    page_rows.body,
    page_rows.place
   FROM skitter_default.page_rows
  WHERE ((page_rows.seq + 0) <
        CASE
            WHEN (current_setting('skitter.writer'::text, true) = 'True'::text) THEN '4611686018427387904'::bigint
            ELSE ( SELECT horizon.page
               FROM skitter_default.horizon)
        END);
CREATE TABLE skitter_default.robots (
    host bigint NOT NULL,
    files bytea NOT NULL
);
CREATE TABLE skitter_default.scopes (
    domain text NOT NULL,
    origin text NOT NULL,
    directory text NOT NULL,
    named bigint NOT NULL
);
CREATE TABLE skitter_default.sessions (
    domain text NOT NULL,
    sealed bytea NOT NULL
);
CREATE TABLE skitter_default.shards (
    shard bigint NOT NULL,
    worker text NOT NULL
);
CREATE TABLE skitter_default.staged (
    id bigint NOT NULL,
    kind text NOT NULL,
    shard bigint NOT NULL,
    amount bigint NOT NULL,
    parcel bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE ONLY skitter_default.staged ALTER COLUMN parcel SET STORAGE EXTERNAL;
ALTER TABLE skitter_default.staged ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME skitter_default.staged_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE skitter_default.streams (
    url text NOT NULL,
    "position" text NOT NULL
);
CREATE TABLE skitter_default.urls (
    id bigint NOT NULL,
    host bigint NOT NULL,
    key bytea NOT NULL,
    url text NOT NULL,
    depth bigint NOT NULL,
    parent bigint,
    purpose text NOT NULL,
    outcome text NOT NULL,
    reason text,
    due double precision,
    priority bigint DEFAULT 0 NOT NULL,
    rank double precision DEFAULT 0 NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    hops bigint DEFAULT 0 NOT NULL,
    streak bigint DEFAULT 0 NOT NULL,
    seed bigint DEFAULT 0 NOT NULL,
    via bigint,
    extra text,
    status bigint,
    detail text,
    location text,
    visited_at double precision,
    visited_depth bigint,
    page bigint,
    revisit double precision,
    checks bigint DEFAULT 0 NOT NULL,
    changes bigint DEFAULT 0 NOT NULL
);
CREATE TABLE skitter_default.workers (
    id text NOT NULL,
    name text NOT NULL,
    started_at double precision NOT NULL,
    expires_at double precision NOT NULL,
    pages bigint DEFAULT 0 NOT NULL,
    pressure bigint NOT NULL
);
INSERT INTO skitter_default.change_rows VALUES (1, 1, 'changed', 1798581404.8494735, 200, 4, 1);
INSERT INTO skitter_default.crawl VALUES ('d5c9b5f165050752', 2, '{"settings":{"depth":null,"host_concurrency":1,"each":".product","select":["name=h2::text","price=.price::text"],"delay":0.0,"fields":[],"max_pages":4},"seeds":["http://teas.example/"],"withheld":["proxy"],"checks_links":false,"refreshing":false,"refreshed_at":1798581404.833914,"reported":1}', '{"screened":1,"last_page":5,"pages":4,"queued/":3,"fetched/":4,"pending":4,"items":2,"claims":1,"last_host":1,"last_url":18,"clock_us":1798581405415360,"shallower":0,"last_item":2,"matched:--each":1,"matched:name":1,"matched:price":1,"skipped/robots":1,"skipped/depth":0,"deepened":1,"costed_pages":4,"received":2972,"cpu_us":235000,"engine_cpu_us":60000,"cores":2,"pass_by_schedule":0,"superseded":1,"last_change":1,"guess queued":1}');
INSERT INTO skitter_default.hosts VALUES (1, 'teas.example', 'teas.example', 214, 1798581405.4153597, 0, 0, 0, 0.000849296875, 9, 0, NULL, 4, 1, 0.292327880859375, NULL, NULL, NULL);
INSERT INTO skitter_default.item_rows VALUES (1, 3, '{"url":"http://teas.example/teas/","name":"Sencha","price":"9.50"}');
INSERT INTO skitter_default.item_rows VALUES (2, 3, '{"url":"http://teas.example/teas/","name":"Longjing","price":"14.00"}');
INSERT INTO skitter_default.links VALUES (1, '\x28b52ffd206bcd0100d4029594b4687474703a2f2f746561732e6578616d706c652fb9746561732fba67756964656261736b657490c0c090031004aee8a60b488f01');
INSERT INTO skitter_default.links VALUES (3, '\x28b52ffd20df45030004059597b4687474703a2f2f746561732e6578616d706c652fb9746561732fba67756964656261736b6574d92473656e6368612e68746d6cd9266c6f6e676a696e6724706167652d322e68746d6c90c0c09008006089a5062ee93e15aef093e63e15dd932e203dc7');
INSERT INTO skitter_default.links VALUES (4, '\x28b52ffd20936d0200b4039595b4687474703a2f2f746561732e6578616d706c652fb9746561732fba67756964656261736b6574d9266b6574746c65732e68746d6c90c0c09005005a0de027cd7d2aba275d407a8e01');
INSERT INTO skitter_default.links VALUES (6, '\x28b52ffd206bcd0100d4029594b4687474703a2f2f746561732e6578616d706c652fb9746561732fba67756964656261736b657490c0c090031004aee8a60b488f01');
INSERT INTO skitter_default.page_rows VALUES (1, 1, 1, 'http://teas.example/', 1, 200, 1798581404.6435213, 0.001897, 0, 0, 'text/html', 'UTF-8', 'Welcome | Sample Tea Shop', '\x4fd6ddb13a599399a90179a18b8298bd', NULL, '\x485454502f312e3020323030204f4b0d0a5365727665723a2053696d706c65485454502f302e3620507974686f6e2f332e31312e370d0a446174653a205475652c2032392044656320323032362032313a35363a343420474d540d0a436f6e74656e742d747970653a20746578742f68746d6c0d0a436f6e74656e742d4c656e6774683a203534300d0a4c6173742d4d6f6469666965643a205475652c2032392044656320323032362032313a35343a303120474d540d0a0d0a', NULL, '\x28b52ffd601c01550a0096d64221506bdb001c4e67924e224c5ab4b43e4a2e0d0df0a290cf310d9637e10b319fd1613b00380039000be46660b3a6f10223b09b2bac1bb6d9af4f0309e69f947c3b8f9582fcdd1411edc2ad146d729d12876386acbd52b4acbd4204060786c1c20180069912a69f42d67d601759bca1a96893e21742fa35d01f21ae70718cdc8f0c374bb4e3ae909277fdce154cced737eb294e2f29e9c62eb571151df0f81e671e8abf83ddb08d804a15508a8888d62d6e0fec5297530b367d3f1c6ea0c32d48bf824dd9cb7a1c0e3763533adc8fcba9dd3c615368597b958a36b2782315a52a5effafc702ff7174b815798fcf190c685c39d83c895eb821c1be7e7746b349552ca7b656bf29dd62d640041600313583c28825eca20dcb4e31cd3e8d3637712f961589f10827130b441ff0eeacb477540333dbd5b3fb707618bebd0163388e5042889af77c4d28', NULL);
INSERT INTO skitter_default.page_rows VALUES (2, 3, 1, 'http://teas.example/teas/', 0, 200, 1798581404.8101501, 0.001259, 1, 0, 'text/html', 'UTF-8', 'Green teas | Sample Tea Shop', '\xf5e1453f0dbeb7ebc2b3a953e128507e', NULL, '\x485454502f312e3020323030204f4b0d0a5365727665723a2053696d706c65485454502f302e3620507974686f6e2f332e31312e370d0a446174653a205475652c2032392044656320323032362032313a35363a343420474d540d0a436f6e74656e742d747970653a20746578742f68746d6c0d0a436f6e74656e742d4c656e6774683a203730330d0a4c6173742d4d6f6469666965643a205475652c2032392044656320323032362032313a35343a303120474d540d0a0d0a', NULL, '\x28b52ffd60bf01250c0086194c23208fdb209c6fb161b4ac6e692166bc02b61c43767581dc3c0e896d2c44a980c0052c1e410040004100ad5d5ae82948b647d219d41a921719db3f9d3b646067bf5e0b18938f94798fb05593fdde367361a75dedc2ea5c99c7354bd65eedc2acbdca85088948028402c00608acef14b125f9b855e1108135b9b3a227b64758536cffe44eebed35b02665260e55f632a55dc579924dbbb0369e84118432effcdd6b52dd5b0f2dd8447794f1ee392c272d5bfdaec0cadaab46740dc5b402040d03566f966b282e3f54da568d73083fd4b27e13390f42cac4d8ac49ca721c2aad436d66e6c26e75a3b44bcb9d360bb3f62aedc215e749d22e691bd0ff1705243f7af9b855819ff04d32007a2a261431dce996070cfddf9b6ceab40edfc383e14f43fa16ee94610eb3994063c0f1b835f1041e00313543cf12e359e7288896b5ba92b76ee2418056f7dae1913a169e23048a095135f7571bdb34b10229a8775cb6fff80146ceca75473530b35d3dbb0f67878ded211ec340514809c5f2a879cfd78402', NULL);
INSERT INTO skitter_default.page_rows VALUES (3, 4, 1, 'http://teas.example/guide/', 0, 200, 1798581404.8115418, 0.001163, 1, 0, 'text/html', 'UTF-8', 'Brewing guide | Sample Tea Shop', '\x15c4cb9a56af02cc297060f528a7d08f', NULL, '\x485454502f312e3020323030204f4b0d0a5365727665723a2053696d706c65485454502f302e3620507974686f6e2f332e31312e370d0a446174653a205475652c2032392044656320323032362032313a35363a343420474d540d0a436f6e74656e742d747970653a20746578742f68746d6c0d0a436f6e74656e742d4c656e6774683a20313032380d0a4c6173742d4d6f6469666965643a205475652c2032392044656320323032362032313a35343a303120474d540d0a0d0a', NULL, '\x28b52ffd600403fd1000c6a3682e8037690373219990d531ff96921491dddb21376989105578c2f801f3a2d96ba51c0c8bf857eb269de6a4c3ee94055b005700610019db9f676fd87a41cabb7ef79844eead87cb99d80d52bab14b0a9f7224f792cd60634736c86ed6e3a4e396447bc336fbf5680101f20f52bea3b36292bf9b6626db702b4d16b9468ae398256baf3459d65ea581040b1607040f0034aaf0fe5f8f74dc72fe7cb6e790e4fe74ddee6484dd91f47e96486ff69ec342866228cdcc4cd62d6e11ec922e276d58f41d89fc4029722f8b52e4fe5c4edaed412c4a4881b4ab64dd087613cd7b68d2649122765b9f8de3b1b13bdbcd6374db21849ba5629e96120f621b4a932a2428107848c7bd8784c682d13846860663b1b0cd3b6e3170dc3b107321c0c1c1835418b0cdeb369f9415e3dab18d7feab616ef6705ea93722fab5ed71ffc0d9534765bcb22a4342b1b0aa6c9b2f62a69d224e2c87f5e3a6e4df8a73f4806804fc5840f4237dc9261bdff3d88265d4e9a9c8e5bf13dc52c62ed952236fbef48818e0ffa03d3bd741d79fec8b832e216cbb8d4b2501d264dba583032656cffc51663aba592012f20204242a19107401b3321835409297796b40a911c770c2119569e62dea2493ababd618c4ba731eec78c39b0afb90283ff12fb693a98c1808e260eec4f010e5250344d0e009398a5fdfbe111b01c2374fa029a3140077d2e96103fe0dfd9ed9dee001012610ba1ef3ed48ec0b78713e06d2eebea21cf57d803', NULL);
INSERT INTO skitter_default.page_rows VALUES (4, 1, 1, 'http://teas.example/', 0, 200, 1798581404.8494735, 0.00194, 0, 0, 'text/html', 'UTF-8', 'Welcome | Sample Tea Shop', '\x61191123a3b3df127924790967dcc0b2', NULL, '\x485454502f312e3020323030204f4b0d0a5365727665723a2053696d706c65485454502f302e3620507974686f6e2f332e31312e370d0a446174653a205475652c2032392044656320323032362032313a35363a343420474d540d0a436f6e74656e742d747970653a20746578742f68746d6c0d0a436f6e74656e742d4c656e6774683a203538300d0a4c6173742d4d6f6469666965643a205475652c2032392044656320323032362032313a35373a343420474d540d0a0d0a', '\x28b52ffd20dbfd0500f40a9ad99a232057656c636f6d650a0a5468652073686f70206973207368757420666f722074686520686172766573742e0a0a57652073746f636b205b666f757220746561735d28687474703a2f2f746561732e6578616d706c652f292c20616e64206578706c61696e205b686f7720746f2062726577207468656d67756964652f292ed9224c6f6f73652d6c6561662074656169742ea2656ec0c0c090c0c0b03639636265666165343734383738613504004630e009ed88574a32b86614', '\x28b52ffd604401fd0a00d6d74523406bab03c00c22136a233bba1d4dfed71000e624d4c6292ca33aeea232efd2d16982173d003b003a00299da7165f669c99d376f188737b0be30665d6abd140a2e90729cd11ae5abecd2dff449965958922c74871b86567ad5526ca5aab233038300c160e0032ba29b9bd044509290d43f54d85ac83605e2353268a14bd1e61d8f8eb479e3ae3f6cbfd66992538bea7809476dcee2d47eead76165c223348e1b62e10b8eaacfaf035ef47c5c775e7a978560c755205544a0195ff9fa85bdb20eb52eaa62c50d4fc88dbb8c3ad08c302458999f538e23243518acbfd89b2d62a65ca24a50272f77a2cdecfbbc32d0818e03c0966b69d4021f77b4da6d44dd958b5a2e4d632e78103faf079cd63791dcf0dea3829151d3919007b6b0c5333936cee95dd253382d72078cdf2f04c034fa36dacb83fcb8ace3c2210b95c58fa007367a5bda31a98d9ae9edd87b3c3f0ed0d18c371841242d4bce76b4201', NULL);
INSERT INTO skitter_default.page_rows VALUES (5, 6, 1, 'http://teas.example/teas/sencha.html', 0, 200, 1798581405.1651356, 0.001956, 2, 0, 'text/html', 'UTF-8', 'Sencha | Sample Tea Shop', '\xdfe05c2ae8deec5a3b4bc3b5466654ad', NULL, '\x485454502f312e3020323030204f4b0d0a5365727665723a2053696d706c65485454502f302e3620507974686f6e2f332e31312e370d0a446174653a205475652c2032392044656320323032362032313a35363a343520474d540d0a436f6e74656e742d747970653a20746578742f68746d6c0d0a436f6e74656e742d4c656e6774683a203636390d0a4c6173742d4d6f6469666965643a205475652c2032392044656320323032362032313a35343a303120474d540d0a0d0a', NULL, '\x28b52ffd609d01bd0c00a6db5024208d5607186035c1b4bb914bdfe43f2f02514cb3f91d44f22740e00c0996ac0043a83811480047004200b0756c9299dca406bb7d4a23648e2f3fce5074ebf8c497318f1d8ba16e9d08049c8e52a379ca65ccb7d9e9afac6699a9b2d2e3d478de42875c335516e49a5de101e281e09000a001ca7a6d5dc43ea56b951eacd41c990bf9f39a84e5c14a8a9b163d73f9b1929acbfdb54ad9418695546a382cd95757c4be490321aa545969791bb7e10e4ae78ad4e8c7fd20f3f402124dc6f784eeccfab3fd794dc67907fe792dc2b4f89eb23967f6f81223e6cd2c999f40fdda3a574ce65cf97ccfba49bedc7fccf279c36eb9e70d566430a50ca6ff1fca825c33a5ca9a3410a25451ba48ee6e11c73b9ac85644c8e66324c0cdba1b2cc90da1a34a212b4d76ad0314b3634555fa7cb1605c42e78b81a5a0414a175683f487a2a87469381f0053f377ad8d7e88b6b10419860204c85c80438922d480892070519402132ca84df570e2438b610d54e990cf4dcef69f1f60da5911eea80666b6ab67f7e1ecb0b13d88c71624461aa12c0c35e4f99a7b', NULL);
INSERT INTO skitter_default.robots VALUES (1, '\x28b52ffd203291010081a46874747092cb41dacd0b27362366d920557365722d6167656e743a202a0a446973616c6c6f773a202f6261736b65740a');
INSERT INTO skitter_default.scopes VALUES ('teas.example', 'http://teas.example', '/', 1);
INSERT INTO skitter_default.urls VALUES (1, 1, '\x24db0e319e58d31f9cafa15848a5dd38', 'http://teas.example/', 0, NULL, 'page', 'fetched', NULL, NULL, 0, 0, 0, 0, 0, 1, NULL, NULL, 200, NULL, NULL, 1798581404.8494735, 0, 4, 77760, 1, 1);
INSERT INTO skitter_default.urls VALUES (3, 1, '\x33c6e491a2194a8dc16630fc4b1ce3fb', 'http://teas.example/teas/', 1, 1, 'page', 'fetched', NULL, NULL, 0, 1, 0, 0, 0, 0, NULL, NULL, 304, NULL, NULL, 1798581404.852535, 1, 2, 86400.01059621507, 1, 0);
INSERT INTO skitter_default.urls VALUES (4, 1, '\xa23a59d87d1265b3d3e9b51a72ce4903', 'http://teas.example/guide/', 1, 1, 'page', 'fetched', NULL, NULL, 0, 1, 0, 0, 0, 0, NULL, NULL, 304, NULL, NULL, 1798581404.8555326, 1, 3, 86400.01099771191, 1, 0);
INSERT INTO skitter_default.urls VALUES (5, 1, '\x68fd73f8737cb31abad99af92a7d8a46', 'http://teas.example/basket', 1, 1, 'page', 'skipped', 'robots', NULL, 0, 1, 0, 0, 0, 0, NULL, NULL, NULL, 'http://teas.example/robots.txt', NULL, 1798581404.8470435, 1, NULL, NULL, 0, 0);
INSERT INTO skitter_default.urls VALUES (6, 1, '\x8aaad5da7d9addf13bf1c9668764c295', 'http://teas.example/teas/sencha.html', 2, 3, 'page', 'fetched', NULL, NULL, 0, 2, 0, 0, 0, 0, NULL, NULL, 200, NULL, NULL, 1798581405.1651356, 2, 5, 61094.051732890606, 0, 0);
INSERT INTO skitter_default.urls VALUES (7, 1, '\x6635d7c6dbe058cb3dfe55fdd8810747', 'http://teas.example/teas/longjing.html', 2, 3, 'page', 'queued', NULL, 0, 0, 2, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0);
INSERT INTO skitter_default.urls VALUES (8, 1, '\x4279a739fb9d1e2689a316feeec7b5cb', 'http://teas.example/teas/page-2.html', 2, 3, 'page', 'queued', NULL, 0, 0, 2, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0);
INSERT INTO skitter_default.urls VALUES (9, 1, '\x0dfaa13c68a5a898327666eb83ffecc5', 'http://teas.example/guide/kettles.html', 2, 4, 'page', 'queued', NULL, 0, 0, 2, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0);
INSERT INTO skitter_default.urls VALUES (14, 1, '\x99bbc1a742963be388607fdd9b48aa47', 'http://teas.example/sitemap.xml', 0, NULL, 'guess', 'queued', NULL, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0);
SELECT pg_catalog.setval('skitter_default.staged_id_seq', 1, false);
ALTER TABLE ONLY skitter_default.change_rows
    ADD CONSTRAINT changes_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY skitter_default.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (output);
ALTER TABLE ONLY skitter_default.hosts
    ADD CONSTRAINT hosts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY skitter_default.item_rows
    ADD CONSTRAINT items_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY skitter_default.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY skitter_default.page_rows
    ADD CONSTRAINT pages_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY skitter_default.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (backend);
ALTER TABLE ONLY skitter_default.robots
    ADD CONSTRAINT robots_pkey PRIMARY KEY (host);
ALTER TABLE ONLY skitter_default.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (domain);
ALTER TABLE ONLY skitter_default.shards
    ADD CONSTRAINT shards_pkey PRIMARY KEY (shard);
ALTER TABLE ONLY skitter_default.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (id);
ALTER TABLE ONLY skitter_default.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (url);
ALTER TABLE ONLY skitter_default.urls
    ADD CONSTRAINT urls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY skitter_default.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX attempts_by_url ON skitter_default.attempts USING btree (url_id);
CREATE INDEX changes_by_url ON skitter_default.change_rows USING btree (url_id);
CREATE INDEX hosts_active ON skitter_default.hosts USING btree (shard) WHERE (active = 1);
CREATE INDEX hosts_by_domain ON skitter_default.hosts USING btree (domain);
CREATE UNIQUE INDEX hosts_by_name ON skitter_default.hosts USING btree (name);
CREATE INDEX hosts_postponed ON skitter_default.hosts USING btree (id) WHERE (postponed IS NOT NULL);
CREATE INDEX hosts_waiting ON skitter_default.hosts USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX items_by_url ON skitter_default.item_rows USING btree (url_id);
CREATE INDEX pages_by_host ON skitter_default.page_rows USING btree (host, seq);
CREATE INDEX pages_original ON skitter_default.page_rows USING btree (digest) WHERE ((duplicate_of IS NULL) AND (superseded = 0));
CREATE INDEX pages_repeated ON skitter_default.page_rows USING btree (digest) WHERE ((duplicate_of IS NOT NULL) AND (superseded = 0));
CREATE UNIQUE INDEX scopes_by_domain ON skitter_default.scopes USING btree (domain, origin, directory, named);
CREATE INDEX staged_deferred ON skitter_default.staged USING btree (shard, id, amount) WHERE (kind = 'deferred'::text);
CREATE INDEX staged_due ON skitter_default.staged USING btree (id, shard, amount) WHERE (kind = 'due'::text);
CREATE INDEX staged_widened ON skitter_default.staged USING btree (id) WHERE (kind = 'widened'::text);
CREATE UNIQUE INDEX urls_by_key ON skitter_default.urls USING btree (host, key);
CREATE INDEX urls_queue ON skitter_default.urls USING btree (host, due, priority DESC, rank, id) WHERE (due IS NOT NULL);
