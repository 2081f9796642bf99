openapi: 3.0.3
info:
  title: redoubt-serve
  version: "1"
  description: Runs untrusted code, as jobs in fresh sandboxes and in workspaces that last.
  license: {name: Apache-2.0}
servers:
- url: http://127.0.0.1:8750
security:
- token: []
paths:
  /v1/jobs:
    post:
      operationId: submitJob
      summary: Submit a job
      parameters:
      - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Request"}
      responses:
        "200": {$ref: "#/components/responses/Submitted"}
        "202": {$ref: "#/components/responses/Submitted"}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "415": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
  /v1/jobs/{id}:
    parameters:
    - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getJob
      summary: Read a job
      description: A job that has expired, or is another client's, is not found.
      parameters:
      - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "202": {$ref: "#/components/responses/Job"}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "410": {$ref: "#/components/responses/Evicted"}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
    delete:
      operationId: deleteJob
      summary: Remove a job that has ended, or cancel one that has not
      description: To cancel, prefer cancelJob, which never destroys a result.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "204": {description: The job had ended. It is removed.}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "410": {$ref: "#/components/responses/Evicted"}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
  /v1/jobs/{id}/cancel:
    parameters:
    - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: cancelJob
      summary: Cancel a job
      description: Answers once the job has ended. One that had ended already stays as it is.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "410": {$ref: "#/components/responses/Evicted"}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
  /v1/languages:
    get:
      operationId: listLanguages
      summary: List the languages, and the most that a job in each may ask for
      responses:
        "200":
          description: The languages.
          content:
            application/json:
              schema:
                type: object
                required: [languages]
                properties:
                  languages:
                    type: array
                    items: {$ref: "#/components/schemas/Language"}
        "401": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
  /sandboxes:
    post:
      tags: [e2b-control]
      operationId: createSandboxV1
      summary: Make a workspace, for older SDKs
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/NewSandbox"}
      responses:
        "201": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/E2bError"}
    get:
      tags: [e2b-control]
      operationId: listRunningSandboxes
      summary: List the running workspaces, without pages
      security: [{apiKey: []}, {token: []}]
      parameters:
      - {name: metadata, in: query, schema: {type: string}, description: "a query of its own, with keys and values escaped once more"}
      responses:
        "200": {$ref: "#/components/responses/Sandboxes"}
        default: {$ref: "#/components/responses/E2bError"}
  /v2/sandboxes:
    post:
      tags: [e2b-control]
      operationId: createSandbox
      summary: Make a workspace
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/NewSandbox"}
      responses:
        "201": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/E2bError"}
    get:
      tags: [e2b-control]
      operationId: listSandboxes
      summary: List workspaces
      security: [{apiKey: []}, {token: []}]
      parameters:
      - {name: metadata, in: query, schema: {type: string}, description: "a query of its own, with keys and values escaped once more"}
      - {name: state, in: query, schema: {type: string}, description: "running, paused, or both with a comma"}
      - {name: template, in: query, schema: {type: string}}
      - {name: startedAfter, in: query, schema: {type: string}, description: "in RFC 3339"}
      - {name: order, in: query, schema: {type: string}, description: "asc or desc, by their start"}
      - {$ref: "#/components/parameters/limit"}
      - {$ref: "#/components/parameters/nextToken"}
      responses:
        "200": {$ref: "#/components/responses/Sandboxes"}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      tags: [e2b-control]
      operationId: getSandbox
      summary: Describe a workspace
      security: [{apiKey: []}, {token: []}]
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/E2bError"}
    delete:
      tags: [e2b-control]
      operationId: killSandbox
      summary: End a workspace and destroy its files
      security: [{apiKey: []}, {token: []}]
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /v2/sandboxes/{id}/connect:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: connectSandbox
      summary: Get a workspace's tokens, and resume it if it is paused (201)
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        "201": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/connect:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: connectSandboxV1
      summary: Connect, for older SDKs
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        "201": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/resume:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: resumeSandbox
      summary: Connect, for the oldest SDKs
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        "201": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/pause:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: pauseSandbox
      summary: Freeze a workspace, or end its processes and keep its files
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "204": {description: It is done.}
        "409": {$ref: "#/components/responses/E2bError"}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/timeout:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: setTimeout
      summary: Move a workspace's end
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/refreshes:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: refreshSandbox
      summary: Move a workspace's end, but only to later
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/network:
    parameters: [{$ref: "#/components/parameters/id"}]
    put:
      tags: [e2b-control]
      operationId: updateNetwork
      summary: Replace the hosts that a workspace may reach
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/Network"}
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/metrics:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      tags: [e2b-control]
      operationId: getMetrics
      summary: Measure a workspace, and give the last 32 samples
      security: [{apiKey: []}, {token: []}]
      parameters:
      - {name: start, in: query, schema: {type: integer}, description: "seconds since 1970"}
      - {name: end, in: query, schema: {type: integer}}
      responses:
        "200": {$ref: "#/components/responses/Samples"}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/fork:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: forkSandbox
      summary: Make workspaces with this one's files
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "201": {$ref: "#/components/responses/Forks"}
        default: {$ref: "#/components/responses/E2bError"}
  /sandboxes/{id}/snapshots:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      tags: [e2b-control]
      operationId: createSnapshot
      summary: Save a workspace's files
      security: [{apiKey: []}, {token: []}]
      requestBody: {$ref: "#/components/requestBodies/SandboxOptions"}
      responses:
        "201": {$ref: "#/components/responses/Snapshot"}
        default: {$ref: "#/components/responses/E2bError"}
  /snapshots:
    get:
      tags: [e2b-control]
      operationId: listSnapshots
      summary: List snapshots
      security: [{apiKey: []}, {token: []}]
      parameters:
      - {name: sandboxID, in: query, schema: {type: string}}
      - {name: name, in: query, schema: {type: string}}
      - {$ref: "#/components/parameters/limit"}
      - {$ref: "#/components/parameters/nextToken"}
      responses:
        "200": {$ref: "#/components/responses/Snapshots"}
        default: {$ref: "#/components/responses/E2bError"}
  /templates/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    delete:
      tags: [e2b-control]
      operationId: deleteSnapshot
      summary: Delete a snapshot, by its id or name
      security: [{apiKey: []}, {token: []}]
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /templates/aliases/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      tags: [e2b-control]
      operationId: findTemplate
      summary: Ask whether a template or a snapshot exists
      security: [{apiKey: []}, {token: []}]
      responses:
        "200": {description: It exists.}
        default: {$ref: "#/components/responses/E2bError"}
  /health:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    get:
      tags: [e2b-sandbox]
      operationId: sandboxHealth
      summary: Ask whether a workspace runs
      security: [{accessToken: []}]
      responses:
        "204": {description: It runs.}
        "502": {$ref: "#/components/responses/E2bError"}
        default: {$ref: "#/components/responses/E2bError"}
  /files:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    get:
      tags: [e2b-sandbox]
      operationId: readFile
      summary: Read a file
      security: [{accessToken: []}]
      parameters:
      - {$ref: "#/components/parameters/path"}
      - {$ref: "#/components/parameters/username"}
      - {$ref: "#/components/parameters/signature"}
      - {$ref: "#/components/parameters/signatureExpiration"}
      responses:
        "200": {$ref: "#/components/responses/Contents"}
        default: {$ref: "#/components/responses/E2bError"}
    post:
      tags: [e2b-sandbox]
      operationId: writeFiles
      summary: Write files, and make their directories
      description: The body may be in gzip. Headers X-Metadata-KEY become the files' metadata.
      security: [{accessToken: []}]
      parameters:
      - {$ref: "#/components/parameters/path"}
      - {$ref: "#/components/parameters/username"}
      - {$ref: "#/components/parameters/signature"}
      - {$ref: "#/components/parameters/signatureExpiration"}
      requestBody: {$ref: "#/components/requestBodies/Upload"}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/Start:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processStart
      summary: Start a command, and stream its events
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Frames"}
      responses:
        "200": {$ref: "#/components/responses/Frames"}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/Connect:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processConnect
      summary: Stream a running command's events
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Frames"}
      responses:
        "200": {$ref: "#/components/responses/Frames"}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/StreamInput:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processStreamInput
      summary: Write to a command's input, message by message
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Frames"}
      responses:
        "200": {$ref: "#/components/responses/Frames"}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/List:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processList
      summary: List the running commands
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Process"}
      responses:
        "200": {$ref: "#/components/responses/Processes"}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/SendInput:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processSendInput
      summary: Write to a command's input
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Process"}
      responses:
        "200": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/CloseStdin:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processCloseStdin
      summary: Close a command's input
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Process"}
      responses:
        "200": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/SendSignal:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processSendSignal
      summary: Send SIGKILL or SIGTERM
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Process"}
      responses:
        "200": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /process.Process/Update:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: processUpdate
      summary: Resize a terminal
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Process"}
      responses:
        "200": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/Stat:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemStat
      summary: Describe a file
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {$ref: "#/components/responses/Entries"}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/MakeDir:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemMakeDir
      summary: Make a directory with its parents
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {$ref: "#/components/responses/Entries"}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/Move:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemMove
      summary: Move a file or a tree
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {$ref: "#/components/responses/Entries"}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/Remove:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemRemove
      summary: Remove a file or a tree
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/ListDir:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemListDir
      summary: List a directory
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {$ref: "#/components/responses/Entries"}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/WatchDir:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemWatchDir
      summary: Stream the changes in a directory
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/Frames"}
      responses:
        "200": {$ref: "#/components/responses/Frames"}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/CreateWatcher:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemCreateWatcher
      summary: Begin to collect such changes
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {$ref: "#/components/responses/Entries"}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/GetWatcherEvents:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemGetWatcherEvents
      summary: Take the collected changes
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {$ref: "#/components/responses/Entries"}
        default: {$ref: "#/components/responses/E2bError"}
  /filesystem.Filesystem/RemoveWatcher:
    parameters: [{$ref: "#/components/parameters/sandbox"}]
    post:
      tags: [e2b-sandbox]
      operationId: filesystemRemoveWatcher
      summary: Stop collecting them
      security: [{accessToken: []}]
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /execute:
    parameters:
    - {$ref: "#/components/parameters/sandbox"}
    - {$ref: "#/components/parameters/interpreterPort"}
    post:
      tags: [run-code]
      operationId: runCode
      summary: Run code in a context, and stream what comes of it
      security: [{accessToken: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Code"}
      responses:
        "200":
          description: One event a line. To interrupt the code, hang up.
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/CodeEvent"}
        default: {$ref: "#/components/responses/E2bError"}
  /contexts:
    parameters:
    - {$ref: "#/components/parameters/sandbox"}
    - {$ref: "#/components/parameters/interpreterPort"}
    post:
      tags: [run-code]
      operationId: createContext
      summary: Start another interpreter
      security: [{accessToken: []}, {trafficToken: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Context"}
      responses:
        "200":
          description: The context.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Context"}
        default: {$ref: "#/components/responses/E2bError"}
    get:
      tags: [run-code]
      operationId: listContexts
      summary: List the contexts, the default ones first
      security: [{accessToken: []}, {trafficToken: []}]
      responses:
        "200":
          description: The contexts.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Context"}}
        default: {$ref: "#/components/responses/E2bError"}
  /contexts/{id}:
    parameters:
    - {$ref: "#/components/parameters/sandbox"}
    - {$ref: "#/components/parameters/interpreterPort"}
    - {$ref: "#/components/parameters/id"}
    delete:
      tags: [run-code]
      operationId: removeContext
      summary: End a context, with the code that it runs
      security: [{accessToken: []}, {trafficToken: []}]
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /contexts/{id}/restart:
    parameters:
    - {$ref: "#/components/parameters/sandbox"}
    - {$ref: "#/components/parameters/interpreterPort"}
    - {$ref: "#/components/parameters/id"}
    post:
      tags: [run-code]
      operationId: restartContext
      summary: Start a context afresh
      security: [{accessToken: []}, {trafficToken: []}]
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/E2bError"}
  /mcp:
    post:
      tags: [mcp]
      operationId: mcp
      summary: Send one message of the Model Context Protocol, of revision 2026-07-28, 2025-11-25 or 2025-06-18
      parameters:
      - {name: template, in: query, schema: {type: string, default: base}, description: "Of the client's own workspace."}
      - {name: MCP-Protocol-Version, in: header, schema: {type: string}}
      - {name: Mcp-Method, in: header, schema: {type: string}, description: Required in 2026-07-28.}
      - {name: Mcp-Name, in: header, schema: {type: string}, description: "Required in 2026-07-28, for tools/call."}
      requestBody:
        content:
          application/json:
            schema: {type: object, description: A request or a notification of JSON-RPC 2.0.}
      responses:
        "200":
          description: The response. That of a tool comes as events if the client accepts them.
          content:
            application/json: {schema: {type: object}}
            text/event-stream: {schema: {type: string}}
        "202": {description: The notification is taken.}
        "400": {description: "The message is malformed, disagrees with its headers, or has an unknown version."}
        "401": {description: The token is missing or wrong.}
        "403": {description: The Origin is foreign.}
        "404": {description: "In 2026-07-28, there is no such method."}
        "413": {description: The body is larger than --max-body.}
        "429": {description: The address has used up its rate.}
        "503": {description: The client has too much under way.}
  /{path}:
    description: >-
      A request of any method and path goes to a server in a workspace if it names a port other than
      49983 and 49999, by these headers or by the Host PORT-ID.DOMAIN. It may ask for a WebSocket.
    get:
      tags: [ports]
      operationId: reachPort
      summary: Reach a server that runs in a workspace
      security: [{trafficToken: []}, {}]
      parameters:
      - {name: path, in: path, required: true, schema: {type: string}}
      - {$ref: "#/components/parameters/sandbox"}
      - {name: E2b-Sandbox-Port, in: header, schema: {type: integer, minimum: 1, maximum: 65535}}
      responses:
        "401": {$ref: "#/components/responses/E2bError"}
        "502": {$ref: "#/components/responses/E2bError"}
        default: {description: "The server's own answer."}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the service takes and runs jobs
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Health"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      security: []
      responses:
        "200":
          description: The text format, version 0.0.4.
          content:
            text/plain:
              schema: {type: string}
components:
  securitySchemes:
    apiKey: {type: apiKey, in: header, name: X-API-Key, description: "A client's token."}
    accessToken: {type: apiKey, in: header, name: X-Access-Token, description: "A workspace's envdAccessToken."}
    trafficToken: {type: apiKey, in: header, name: E2B-Traffic-Access-Token, description: "A workspace's trafficAccessToken."}
    token: {type: http, scheme: bearer}
  requestBodies:
    NewSandbox:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/NewSandbox"}
    SandboxOptions:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/SandboxOptions"}
    Network:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Network"}
    Process:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ProcessRequest"}
    File:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/FileRequest"}
    Frames:
      description: >-
        Messages of Connect RPC, each a byte of flags, a size in four bytes and JSON. E2B's
        process.proto and filesystem.proto define them. "Authorization: Basic" names the user.
      content:
        application/connect+json:
          schema: {type: string, format: binary}
    Upload:
      content:
        application/octet-stream:
          schema: {type: string, format: binary}
        multipart/form-data:
          schema:
            type: object
            properties:
              file: {type: string, format: binary, description: 'Without "path", its filename is its path.'}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    sandbox: {name: E2b-Sandbox-Id, in: header, schema: {type: string}, description: "Unless Host is 49983-ID.DOMAIN, or the URL is signed."}
    interpreterPort: {name: E2b-Sandbox-Port, in: header, schema: {type: integer, enum: [49999]}, description: Unless Host is 49999-ID.DOMAIN.}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 100}}
    nextToken: {name: nextToken, in: query, schema: {type: string}, description: The header X-Next-Token of the page before.}
    path: {name: path, in: query, schema: {type: string}, description: "A relative one starts at the user's home."}
    username: {name: username, in: query, schema: {type: string}}
    signature: {name: signature, in: query, schema: {type: string}, description: In place of X-Access-Token.}
    signatureExpiration: {name: signature_expiration, in: query, schema: {type: integer}}
    wait:
      name: wait
      in: query
      description: >-
        Answer with 200 once the job has ended. A service that stops while the job is still
        queued answers with 202, and runs it after its restart. If a client hangs up on its
        POST while the job is still queued, the job is cancelled.
      schema: {type: boolean, default: false}
  responses:
    E2bError:
      description: An error. docs/e2b.md lists the statuses.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/E2bError"}
    Sandbox:
      description: The workspace.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Sandbox"}
    Sandboxes:
      description: A page. X-Next-Token is there if more follow.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Sandbox"}}
    Samples:
      description: The oldest first.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Sample"}}
    Forks:
      description: One for each fork that was asked for.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Fork"}}
    Snapshot:
      description: The snapshot.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Snapshot"}
    Snapshots:
      description: A page. X-Next-Token is there if more follow.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}
    Written:
      description: The files that were written.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Entry"}}
    Processes:
      description: The commands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Processes"}
    Entries:
      description: The member that the method has.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Entries"}
    Contents:
      description: The file's bytes.
      content:
        application/octet-stream:
          schema: {type: string, format: binary}
    Frames:
      description: A stream of Connect RPC. Its last frame has the flag 2, and holds any error.
      content:
        application/connect+json:
          schema: {type: string, format: binary}
    Job:
      description: The job.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Submitted:
      description: The job. With 202 it is on the disk, and may not have ended.
      headers:
        Location:
          description: Where the job can be read.
          schema: {type: string}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Error:
      description: The request is refused.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Evicted:
      description: The job had ended, and its result was removed early to make room in the store.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Later:
      description: The client is over a rate (429), or the service has no room (503).
      headers:
        Retry-After:
          description: Seconds.
          schema: {type: integer}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Health:
      description: The service's condition.
      content:
        application/json:
          schema:
            type: object
            properties:
              status:
                type: string
                enum: [ok, draining, store failed, store full, audit log failed, sandbox failed]
  schemas:
    E2bError:
      type: object
      required: [code, message]
      properties:
        code: {oneOf: [{type: integer}, {type: string}], description: "The status, or for Connect RPC its name."}
        message: {type: string}
    NewSandbox:
      type: object
      properties:
        templateID: {type: string, default: base, description: "A template, or a snapshot."}
        timeout: {type: integer, default: 300, description: In seconds.}
        metadata: {type: object, additionalProperties: {type: string}}
        envVars: {type: object, additionalProperties: {type: string}}
        autoPause: {type: boolean}
        autoPauseMemory: {type: boolean}
        allow_internet_access: {type: boolean}
        autoResume: {type: object, properties: {enabled: {type: boolean}}}
        network: {$ref: "#/components/schemas/Network"}
      example: {templateID: base, timeout: 60, envVars: {CI: "1"}}
    SandboxOptions:
      type: object
      properties:
        timeout: {type: integer, default: 300, description: "In seconds; for connect, timeout, refreshes and fork."}
        memory: {type: boolean, description: "With false, pause and connect end the processes. True is refused for a snapshot or a fork."}
        count: {type: integer, minimum: 1, maximum: 100, default: 1, description: Of forks.}
        name: {type: string, description: "Of a snapshot."}
      example: {timeout: 60}
    Network:
      type: object
      properties:
        allowOut: {type: array, items: {type: string}}
        denyOut: {type: array, items: {type: string}, description: "Without allowOut, it must have 0.0.0.0/0."}
        allow_internet_access: {type: boolean}
        allowPublicTraffic: {type: boolean, description: "Only when a workspace is made."}
      example: {denyOut: [0.0.0.0/0]}
    Sandbox:
      type: object
      required: [sandboxID, templateID, clientID, envdVersion]
      properties:
        sandboxID: {type: string}
        templateID: {type: string}
        alias: {type: string}
        clientID: {type: string}
        envdVersion: {type: string}
        envdAccessToken: {type: string}
        trafficAccessToken: {type: string}
        domain: {type: string}
        state: {type: string, enum: [running, paused]}
        startedAt: {type: string, format: date-time}
        endAt: {type: string, format: date-time}
        cpuCount: {type: integer}
        memoryMB: {type: integer}
        diskSizeMB: {type: integer}
        metadata: {type: object, additionalProperties: {type: string}}
        allowInternetAccess: {type: boolean}
        network: {$ref: "#/components/schemas/Network"}
        lifecycle: {type: object, properties: {onTimeout: {type: string}, autoResume: {type: boolean}}}
    Sample:
      type: object
      properties:
        timestamp: {type: string, format: date-time}
        cpuUsedPct: {type: number}
        timestampUnix: {type: integer}
        cpuCount: {type: integer}
        memUsed: {type: integer}
        memTotal: {type: integer}
        memCache: {type: integer}
        diskUsed: {type: integer}
        diskTotal: {type: integer}
    Fork:
      type: object
      properties:
        sandbox: {$ref: "#/components/schemas/Sandbox"}
        error: {$ref: "#/components/schemas/E2bError"}
    Snapshot:
      type: object
      required: [snapshotID, names]
      properties:
        snapshotID: {type: string}
        names: {type: array, items: {type: string}}
    ProcessRequest:
      type: object
      properties:
        process: {type: object, properties: {pid: {type: integer}, tag: {type: string}}}
        input: {type: object, properties: {stdin: {type: string, format: byte}, pty: {type: string, format: byte}}}
        signal: {type: string, enum: [SIGNAL_SIGKILL, SIGNAL_SIGTERM]}
        pty: {type: object, description: "Has size, with cols and rows."}
      example: {process: {pid: 99}, signal: SIGNAL_SIGTERM}
    Processes:
      type: object
      properties:
        processes: {type: array, items: {type: object, properties: {pid: {type: integer}, tag: {type: string}, config: {type: object}}}}
    FileRequest:
      type: object
      properties:
        path: {type: string}
        source: {type: string}
        destination: {type: string}
        watcherId: {type: string}
        depth: {type: integer}
        recursive: {type: boolean}
        includeEntry: {type: boolean}
      example: {path: d, depth: 2}
    Entry:
      type: object
      required: [name, path, type]
      properties:
        name: {type: string}
        path: {type: string}
        type: {type: string}
        size: {type: string, description: "In bytes."}
        mode: {type: integer}
        permissions: {type: string}
        owner: {type: string}
        group: {type: string}
        symlinkTarget: {type: string}
        modifiedTime: {type: string, format: date-time}
        metadata: {type: object, additionalProperties: {type: string}}
    Entries:
      type: object
      properties:
        entry: {$ref: "#/components/schemas/Entry"}
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        watcherId: {type: string}
        events: {type: array, items: {type: object}}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: The cause.}
    Content:
      oneOf:
      - type: string
      - type: object
        description: Either `text` or `base64`.
        additionalProperties: false
        properties:
          text: {type: string}
          base64: {type: string, format: byte}
          executable: {type: boolean}
    Time:
      description: Seconds, or a string such as "500ms".
      oneOf: [{type: number}, {type: string}]
    Size:
      description: Bytes, or a string such as "64m".
      oneOf: [{type: integer}, {type: string}]
    Limits:
      type: object
      additionalProperties: false
      properties:
        timeout: {$ref: "#/components/schemas/Time"}
        cpu_time: {$ref: "#/components/schemas/Time"}
        memory: {$ref: "#/components/schemas/Size"}
        cpus: {type: number}
        pids: {type: integer}
        scratch: {$ref: "#/components/schemas/Size"}
        output_limit: {$ref: "#/components/schemas/Size"}
    Request:
      type: object
      description: Needs `language` and `code`, or `command`.
      additionalProperties: false
      properties:
        language: {type: string}
        code: {type: string}
        command:
          type: array
          description: Replaces the language's command, and its compile step.
          maxItems: 1024
          items: {type: string}
        args:
          type: array
          description: Follow the language's command. Not with `command`.
          maxItems: 1024
          items: {type: string}
        env:
          type: object
          description: Variables for the program, on top of the language's. The compiler gets none.
          maxProperties: 256
          additionalProperties: {type: string}
        stdin: {$ref: "#/components/schemas/Content"}
        files:
          type: object
          description: By their paths below the working directory.
          maxProperties: 256
          additionalProperties: {$ref: "#/components/schemas/Content"}
        return_files:
          type: array
          maxItems: 256
          uniqueItems: true
          items: {type: string}
        limits: {$ref: "#/components/schemas/Limits"}
        compile_limits:
          description: For the compile step. `scratch` is not among them.
          allOf: [{$ref: "#/components/schemas/Limits"}]
      example:
        language: sh
        code: cat - data/in.txt >out.txt
        command: [sh, -e, main.sh]
        args: []
        env: {TZ: UTC}
        stdin: "hello, "
        files: {data/in.txt: world}
        return_files: [out.txt]
        limits:
          {timeout: 5, cpu_time: 500ms, memory: 64m, cpus: 0.25, pids: 16, scratch: 1m,
           output_limit: 4096}
        compile_limits: {}
    Context:
      type: object
      properties:
        id: {type: string, readOnly: true}
        language: {type: string, enum: [python, py, javascript, js], default: python}
        cwd: {type: string, description: By default the user's home.}
    Code:
      type: object
      properties:
        code: {type: string}
        language: {type: string, description: Chooses a default context. Not with `context_id`.}
        context_id: {type: string}
        env_vars: {type: object, additionalProperties: {type: string}}
    CodeEvent:
      type: object
      description: A result may also have html, markdown, svg, jpeg, pdf, latex, javascript, json and data.
      required: [type]
      properties:
        type: {type: string, enum: [number_of_executions, stdout, stderr, result, error, keepalive]}
        execution_count: {type: integer}
        text: {type: string, description: "Output, or a result as text."}
        timestamp: {type: integer, description: "Of output, in nanoseconds since 1970."}
        is_main_result: {type: boolean}
        png: {type: string, format: byte}
        name: {type: string, description: Of an error.}
        value: {type: string}
        traceback: {type: string}
    Language:
      type: object
      required: [name, file, command, policy, limits]
      properties:
        name: {type: string}
        file: {type: string, description: Where the code goes.}
        command: {type: array, items: {type: string}}
        policy: {type: string}
        limits: {$ref: "#/components/schemas/Limits"}
        compile:
          type: object
          description: The compile step, if the language has one.
          properties:
            command: {type: array, items: {type: string}}
            limits: {$ref: "#/components/schemas/Limits"}
    Job:
      type: object
      description: The fields from `verdict` on are there once the job has run.
      required: [id, status, stdout, stderr]
      properties:
        id: {type: string}
        status: {type: string, enum: [queued, running, finished, cancelled, interrupted]}
        language: {type: string}
        error: {type: string, description: Why the job was interrupted.}
        stdout: {type: string, description: Bytes that are not UTF-8 show as U+FFFD.}
        stderr: {type: string}
        stdout_base64:
          {type: string, format: byte, description: The exact bytes. Only if they are not UTF-8.}
        stderr_base64: {type: string, format: byte}
        compile_output:
          type: string
          description: What the compiler printed. After `compile_error`, `stderr` repeats it.
        compile_output_base64: {type: string, format: byte}
        compile:
          type: object
          description: The compiler's own `verdict`, `exit_code`, `wall_ms` and the other fields below.
        verdict:
          {type: string, enum: [exited, signaled, timeout, cpu, memory, output, compile_error]}
        exit_code: {type: integer, nullable: true}
        signal: {type: integer, nullable: true}
        wall_ms: {type: integer}
        cpu_ms: {type: integer, nullable: true}
        peak_memory_bytes: {type: integer, nullable: true}
        peak_rss_bytes: {type: integer, nullable: true}
        peak_pids: {type: integer, nullable: true}
        output_bytes: {type: integer}
        limits_hit: {type: array, items: {type: string}}
        denied_hosts: {type: array, items: {type: string}}
        denied_syscalls: {type: array, nullable: true, items: {type: string}}
        files:
          type: object
          description: Each of `return_files`, as text where it is UTF-8.
          additionalProperties:
            oneOf:
            - type: string
            - {type: object, required: [base64], properties: {base64: {type: string, format: byte}}}
            - $ref: "#/components/schemas/Error"
