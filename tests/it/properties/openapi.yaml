# The start of most random documents. It uses as much of OpenAPI 3.x as fits on a page.
openapi: 3.2.0
$self: https://api.test/openapi.yaml
info: {title: Seed, version: 1.10, description: "A\tseed"}
servers:
- {url: "https://{host}/v1", variables: {host: {default: api.test}}}
tags: [{name: pets}]
security: [{key: []}, {oauth: [read]}]
x-shared: &query {in: query, explode: false}
paths:
  /pets/{id}/{name}.{format}?fixed=1:
    parameters:
    - {name: id, in: path, required: true, style: matrix, schema: {type: array, items: {type: integer}}}
    get:
      operationId: find
      tags: [pets]
      description: |
        Finds pets.
      parameters:
      - $ref: "#/components/parameters/Limit"
      - {<<: *query, name: "page[size]", style: deepObject, schema: {$ref: "#pet"}}
      - {name: X-Trace, in: header, content: {application/json: {schema: {type: object}}}}
      - {name: session, in: cookie, style: cookie, schema: {type: [string, "null"], pattern: "^a+$"}}
      responses:
        200: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
    put:
      operationId: save
      servers: [{url: /other}]
      requestBody: {$ref: "#/components/requestBodies/Pet"}
  /files:
    post:
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: {properties: {file: {type: string, format: binary}, pet: {$ref: "#pet"}}}
            encoding: {pet: {contentType: application/json}}
    additionalOperations:
      COPY:
        parameters:
        - {name: q, in: querystring, content: {application/x-www-form-urlencoded: {schema: {}}}}
  /again: {$ref: "#/paths/~1files"}
components:
  parameters:
    Limit: {name: limit, in: query, required: true, schema: {default: 5, maximum: 9, exclusiveMaximum: true}}
  requestBodies:
    Pet: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  schemas:
    Pet:
      $anchor: pet
      required: [id, kind]
      discriminator: {propertyName: kind, mapping: {cat: "#/components/schemas/Cat"}}
      properties:
        id: {type: integer, readOnly: true}
        kind: {enum: [cat, dog], nullable: true, example: cat}
        friends: {type: array, items: {oneOf: [{$ref: "#pet"}, {$ref: "https://api.test/cat"}]}}
      additionalProperties: {not: {const: 1}}
    Cat:
      $id: cat
      $defs: {Lives: {type: number, minimum: 0, multipleOf: 0.5}}
      allOf:
      - $ref: "#/components/schemas/Pet"
      - {properties: {lives: {$ref: "#/$defs/Lives", description: Left}}, patternProperties: {^x: true}}
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    oauth: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token, scopes: {read: Read}}}}
