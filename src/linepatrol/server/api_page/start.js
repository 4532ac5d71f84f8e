SwaggerUIBundle({ url: "/openapi.json", dom_id: "#api", validatorUrl: null, tryItOutEnabled: true });

// Swagger UI's Reset replaces the body with a placeholder text, but still displays the chosen file.
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".reset")) return;
  for (const input of document.querySelectorAll("input[type=file]")) {
    input.value = "";
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
});
