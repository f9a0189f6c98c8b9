openapi: 3.1.0
info:
  title: Skitter
  description: >-
    Firecrawl's v2 API as Skitter serves it, and Skitter's own routes. Skitter is not affiliated with Firecrawl.
    Routes that need a language model or a search engine, or are not offered, answer 400 with the reason:
    /v2/crawl/params-preview, /v2/extract, /v2/agent, /v2/search, /v2/browser, /v2/scrape/{id}/interact,
    /v2/monitor, /v2/parse and /v2/feedback.
security: [{key: []}]

paths:
  /v2/scrape:
    post:
      summary: Fetch one page
      requestBody: {required: true, content: {application/json: {schema: {allOf: [
        {$ref: "#/components/schemas/PageFields"}, {required: [url], properties: {url: {type: string}}}]}}}}
      responses:
        "200": {description: The page, content: {application/json: {schema: {
          required: [success, data], properties: {success: &true {const: true}, data: &document {$ref: "#/components/schemas/Document"}}}}}}
        default: &error {$ref: "#/components/responses/Error"}
  /v2/map:
    post:
      summary: List a site's URLs
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [url]
              properties:
                url: &text {type: string}
                limit: {type: integer, default: 5000, maximum: 100000}
                search: *text
                sitemap: &sitemap {enum: [include, skip, only], default: include}
                includeSubdomains: &on {type: boolean, default: true}
                ignoreQueryParameters: *on
                timeout: {type: integer, description: Milliseconds}
      responses:
        "200": {description: The URLs, content: {application/json: {schema: {required: [success, links], properties: {
          success: *true,
          warning: *text,
          links: {type: array, items: {required: [url], properties: {url: *text, title: *text, description: *text}}}}}}}}
        default: *error
  /v2/crawl:
    post: &crawl
      summary: Start a crawl
      parameters: &idempotent
        - {name: x-idempotency-key, in: header, schema: *text, description: A repeated key gives the first job}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [url]
              properties:
                url: *text
                limit: {type: integer, default: 10000}
                maxDiscoveryDepth: &integer {type: integer}
                includePaths: &texts {type: array, items: *text}
                excludePaths: *texts
                regexOnFullURL: &off {type: boolean, default: false}
                crawlEntireDomain: *off
                allowSubdomains: *off
                allowExternalLinks: *off
                sitemap: *sitemap
                ignoreQueryParameters: *off
                delay: {type: number, description: Seconds}
                maxConcurrency: *integer
                ignoreRobotsTxt: *off
                robotsUserAgent: *text
                scrapeOptions: {$ref: "#/components/schemas/PageFields"}
                webhook: {$ref: "#/components/schemas/Webhook"}
      responses: &started
        "200": {description: The job is stored, content: {application/json: {schema: {
          required: [success, id, url], properties: {success: *true, id: *text, url: *text, invalidURLs: *texts}}}}}
        default: *error
  /v1/crawl:
    post: *crawl
  /v2/batch/scrape:
    post:
      summary: Start a batch of scrapes, or add to one
      parameters: *idempotent
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: "#/components/schemas/PageFields"}
                - required: [urls]
                  properties:
                    urls: &urls {type: array, items: *text, minItems: 1, maxItems: 10000}
                    ignoreInvalidURLs: *on
                    appendToId: *text
                    maxConcurrency: *integer
                    webhook: {$ref: "#/components/schemas/Webhook"}
      responses: *started
  /v2/crawl/{id}: &status
    parameters: &job [{name: id, in: path, required: true, schema: {type: string, format: uuid}}]
    get:
      summary: A job's status and documents
      description: >-
        A WebSocket at this URL sends text frames {type, data}: catchup, a document for each further one, and done;
        or {type: error, error}. A cancelled job ends with a catchup.
      parameters:
        - {name: skip, in: query, schema: *integer, description: The documents to leave out}
        - &after {name: after, in: query, schema: *integer, description: "A position, as `next` gives it"}
      responses:
        "200":
          description: At most 10 MB of documents
          content:
            application/json:
              schema:
                required: [success, status, total, completed, creditsUsed, expiresAt, next, data]
                properties:
                  success: *true
                  status: &word {enum: [scraping, completed, failed, cancelled]}
                  total: {type: integer, minimum: 1}
                  completed: *integer
                  creditsUsed: *integer
                  expiresAt: &time {type: string, format: date-time}
                  next: &maybe {type: [string, "null"]}
                  data: {type: array, items: *document}
                  error: *text
                  warning: *text
        default: *error
    delete:
      summary: Cancel a job
      description: A crawl that has ended gives 409. A batch that has ended gives its status.
      responses:
        "200": {description: It has stopped, content: {application/json: {schema: {
          required: [success, status], properties: {success: *true, status: *word}}}}}
        default: *error
  /v2/batch/scrape/{id}: *status
  /v2/crawl/{id}/errors: &errors
    parameters: *job
    get:
      summary: The URLs that gave no document
      responses:
        "200": {description: The first 50000, content: {application/json: {schema: {
          required: [success, errors, robotsBlocked], properties: {
            success: *true, robotsBlocked: *texts, warning: *text,
            errors: {type: array, items: {required: [id, url, error], properties: {
              id: *text, url: *text, error: *text, code: *text, reason: *text, timestamp: *time}}}}}}}}
        default: *error
  /v2/batch/scrape/{id}/errors: *errors
  /v2/crawl/active:
    get:
      summary: The crawls that have not ended
      responses:
        "200": {description: Their options hold no header, content: {application/json: {schema: {
          required: [success, crawls], properties: {success: *true, crawls: {type: array, items: {
            required: [id, teamId, url, options],
            properties: {id: *text, teamId: *text, url: *text, options: &object {type: object}}}}}}}}}
        default: *error
  /v2/concurrency-check:
    get:
      summary: The requests in flight
      responses:
        "200": {description: With their limit, content: {application/json: {schema: {
          required: [success, concurrency, maxConcurrency],
          properties: {success: *true, concurrency: *integer, maxConcurrency: *integer}}}}}
        default: *error
  /v2/team/queue-status:
    get:
      summary: The jobs that run or wait
      responses:
        "200": {description: Their numbers, content: {application/json: {schema: {
          required: [success, jobsInQueue, activeJobsInQueue, waitingJobsInQueue, maxConcurrency], properties: {
            success: *true, jobsInQueue: *integer, activeJobsInQueue: *integer, waitingJobsInQueue: *integer,
            maxConcurrency: *integer}}}}}
        default: *error
  /v2/team/credit-usage:
    get:
      summary: Credits, which Skitter does not count
      responses:
        "200": {description: A large constant, content: {application/json: {schema: {required: [success, data], properties: {
          success: *true, data: {required: [remainingCredits], properties: {remainingCredits: *integer}}}}}}}
        default: *error
  /v2/team/token-usage:
    get:
      summary: Tokens, which Skitter does not count
      responses:
        "200": {description: A large constant, content: {application/json: {schema: {required: [success, data], properties: {
          success: *true, data: {required: [remainingTokens], properties: {remainingTokens: *integer}}}}}}}
        default: *error
  /v2/team/credit-usage/historical: &historical
    get:
      summary: Past usage, which Skitter does not keep
      responses:
        "200": {description: No periods, content: {application/json: {schema: {
          required: [success, periods], properties: {success: *true, periods: {type: array, maxItems: 0}}}}}}
        default: *error
  /v2/team/token-usage/historical: *historical

  /skitter/jobs:
    get:
      summary: List jobs, newest first
      parameters:
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}}
        - {name: before, in: query, schema: *integer, description: "A position, as `next` gives it"}
      responses:
        "200": {description: 50 by default, content: {application/json: {schema: {required: [success, jobs, next], properties: {
          success: *true, next: *maybe, jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}}}}}}
        default: *error
  /skitter/jobs/{id}:
    parameters: *job
    get:
      summary: One job, without its documents
      responses: &described
        "200": {description: The job, content: {application/json: {schema: {
          required: [success, job], properties: {success: *true, job: {$ref: "#/components/schemas/Job"}}}}}}
        default: *error
  /skitter/jobs/{id}/pause:
    parameters: *job
    post: {summary: "Pause a job, across restarts too", responses: *described}
  /skitter/jobs/{id}/resume:
    parameters: *job
    post: {summary: Let a paused job go on, responses: *described}
  /skitter/jobs/{id}/refresh:
    parameters: *job
    post: {summary: Visit an ended job's pages again, responses: *described}
  /skitter/jobs/{id}/seeds:
    parameters: *job
    post:
      summary: Add seeds to a job
      requestBody: {required: true, content: {application/json: {schema: {required: [urls], properties: {urls: *urls}}}}}
      responses: *described
  /skitter/jobs/{id}/changes:
    parameters: *job
    get:
      summary: What refreshes have found, oldest first
      parameters: [*after, *limit]
      responses:
        "200": {description: 100 by default, content: {application/json: {schema: {required: [success, changes, next], properties: {
          success: *true, next: *maybe, changes: {type: array, items: {required: [seq, change, url], properties: {
            seq: *integer, change: {enum: [new, changed, gone]}, url: *text, title: *maybe,
            status: {type: [integer, "null"]}, fetched_at: *time, diff: *maybe}}}}}}}}
        default: *error
  /skitter/jobs/{id}/pages:
    parameters: *job
    get:
      summary: List a job's pages, without their content
      parameters: [*after, *limit]
      responses:
        "200": {description: 100 by default, content: {application/json: {schema: {required: [success, pages, next], properties: {
          success: *true, next: *maybe, pages: {type: array, items: {$ref: "#/components/schemas/Page"}}}}}}}
        default: *error
  /skitter/jobs/{id}/page:
    parameters: *job
    get:
      summary: One page's Markdown
      parameters: &url [{name: url, in: query, required: true, schema: *text}]
      responses:
        "200": {description: The page, content: {application/json: {schema: {
          required: [success, page], properties: {success: *true, page: {$ref: "#/components/schemas/Page"}}}}}}
        default: *error
  /skitter/jobs/{id}/search:
    parameters: *job
    get:
      summary: Search a job's pages
      parameters: [{name: q, in: query, required: true, schema: *text}, *limit]
      responses:
        "200": {description: 20 by default, content: {application/json: {schema: {required: [success, hits], properties: {
          success: *true, hits: {type: array, items: {
            required: [url, title, snippet, score],
            properties: {url: *text, title: *text, snippet: *text, score: {type: number}}}}}}}}}
        "202": {description: The index is being built; ask again, content: {application/json: {schema: {
          required: [success, done, total], properties: {success: *true, done: *integer, total: *integer}}}}}
        default: *error
  /skitter/jobs/{id}/explain:
    parameters: *job
    get:
      summary: Why a URL was or was not fetched
      parameters: *url
      responses:
        "200": {description: As `skitter explain --json`, content: {application/json: {schema: {
          required: [success, explanation], properties: {success: *true, explanation: *object}}}}}
        default: *error
  /skitter/jobs/{id}/export:
    parameters: *job
    get:
      summary: Download a job, as `skitter export` writes it
      parameters: &export
        - {name: kind, in: query, schema: {default: pages,
            enum: [pages, items, chunks, urls, links, broken, changes, duplicates, hosts]}}
        - {name: format, in: query, description: A folder comes as a zip file, schema: {default: jsonl,
            enum: [jsonl, jsonl.gz, jsonl.zst, json, csv, tsv, parquet, warc, warc.gz, junit, llms, llms-full, sqlite, folder]}}
        - {name: fields, in: query, schema: *text, description: Names with commas between}
        - {name: since, in: query, schema: *text}
        - {name: links, in: query, schema: {enum: [keep, none, local]}}
        - {name: unique, in: query, schema: *off}
        - {name: stripTemplate, in: query, schema: *off}
        - {name: chunkSize, in: query, schema: *integer}
      responses:
        "200": {description: The file, content: {application/octet-stream: {}}}
        default: *error
    post:
      summary: The same export, as a link that needs no key
      parameters: *export
      responses:
        "200": {description: The link works once and for a minute, content: {application/json: {schema: {
          required: [success, url], properties: {success: *true, url: *text}}}}}
        default: *error
  /downloads/{token}:
    parameters: [{name: token, in: path, required: true, schema: *text}]
    get:
      summary: An export, at its link
      security: []
      responses: {"200": {description: The file, content: {application/octet-stream: {}}}, default: *error}

  /metrics:
    get:
      summary: Metrics for Prometheus
      responses: {"200": {description: Of all jobs and scrapes, content: &plain {text/plain: {}}}, default: *error}
  /openapi.json:
    get:
      summary: This document
      responses: {"200": {description: OpenAPI 3.1, content: {application/json: {schema: *object}}}, default: *error}
  /healthz:
    get:
      summary: Whether the service is alive
      security: []
      responses: {"200": {description: ok, content: *plain}, default: *error}
  /files/{folder}/{name}:
    parameters:
      - {name: folder, in: path, required: true, schema: *text}
      - {name: name, in: path, required: true, schema: *text}
    get:
      summary: A screenshot or PDF, at the URL that its document gives
      security: []
      responses: {"200": {description: The file, content: {"*/*": {}}}, default: *error}

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: The server's --api-key. Without one any key or none passes.}
  responses:
    Error:
      description: >-
        400 a bad or refused request; 401 the key; 403 robots.txt, a private address or another site's page;
        404 no such job or route; 405; 408 a scrape's timeout; 409 not in the job's present state; 413 a large body;
        429 too busy, and 503 stopping, both with Retry-After; 500 no answer from the target, or a fault of the server
      content:
        application/json:
          schema:
            required: [success, error]
            properties: {success: {const: false}, error: *text, code: *text, details: {}}
  schemas:
    PageFields:
      type: object
      properties:
        formats:
          type: array
          default: [markdown]
          items:
            anyOf:
              - &format {enum: [markdown, html, rawHtml, links, images, screenshot, attributes, changeTracking]}
              - {type: object, required: [type], properties: {type: *format}}
        onlyMainContent: *on
        includeTags: *texts
        excludeTags: *texts
        headers: &headers {type: object, additionalProperties: *text}
        timeout: {type: integer, default: 60000, minimum: 1000, maximum: 300000}
        waitFor: {type: integer, default: 0}
        mobile: *off
        actions:
          type: array
          maxItems: 50
          items:
            required: [type]
            properties:
              type: {enum: [wait, click, write, press, scroll, screenshot, scrape, executeJavascript, pdf]}
        skipTlsVerification: *off
        maxAge: *integer
        storeInCache: *on
        parsers: {type: array}
        removeBase64Images: *on
        location: {type: object, properties: {languages: *texts}}
    Webhook:
      anyOf:
        - *text
        - type: object
          required: [url]
          properties:
            url: *text
            headers: *headers
            metadata: *object
            events: {type: array, items: {enum: [started, page, completed, failed]}}
    Document:
      type: object
      required: [metadata]
      properties:
        markdown: *text
        html: *text
        rawHtml: *text
        links: *texts
        images: *texts
        screenshot: *text
        attributes: {type: array}
        actions: *object
        changeTracking: *object
        warning: *text
        metadata:
          type: object
          required: [sourceURL, url, statusCode]
          properties: {sourceURL: *text, url: *text, statusCode: *integer, contentType: *text, title: *maybe}
    Job:
      type: object
      additionalProperties: false
      properties:
        id: *text
        kind: {enum: [crawl, batch_scrape]}
        url: *text
        status: *word
        state: {enum: [waiting, running, paused, completed, failed, cancelled]}
        refreshing: {type: boolean}
        completed: *integer
        total: *integer
        queued: *integer
        failed: *integer
        createdAt: *time
        endedAt: *maybe
        expiresAt: *time
        error: *maybe
        warning: *maybe
    Page:
      type: object
      required: [url, title, status, content_type, depth, fetched_at]
      properties:
        seq: *integer
        url: *text
        title: *maybe
        status: *integer
        content_type: *text
        depth: *integer
        fetched_at: *time
        markdown: *maybe
