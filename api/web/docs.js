// Without validatorUrl: null, Swagger UI sends this server's address to swagger.io.
SwaggerUIBundle({ url: "/openapi.json", dom_id: "#docs", validatorUrl: null });
