openapi: 3.0.3
info:
  title: redoubt-serve
  version: "1"
  description: Runs untrusted code, each job in a fresh sandbox.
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
    token: {type: http, scheme: bearer}
  parameters:
    wait:
      name: wait
      in: query
      description: >-
        Answer with 200 once the job has ended. A service that stops while the job is still
        queued answers with 202, and runs it after its restart. If a client hangs up on its
        POST while the job is still queued, the job is cancelled.
      schema: {type: boolean, default: false}
  responses:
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
        peak_pids: {type: integer, nullable: true}
        output_bytes: {type: integer}
        limits_hit: {type: array, items: {type: string}}
        denied_syscalls: {type: array, nullable: true, items: {type: string}}
        files:
          type: object
          description: Each of `return_files`, as text where it is UTF-8.
          additionalProperties:
            oneOf:
            - type: string
            - {type: object, required: [base64], properties: {base64: {type: string, format: byte}}}
            - $ref: "#/components/schemas/Error"
