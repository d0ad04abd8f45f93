import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".*/", "_build/", "build/", "dist/", "my-labs/", "runs/"] },
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": ["error", { destructuring: "all" }] },
  },
  { files: ["eslint.config.js"], languageOptions: { sourceType: "module" } },
  {
    // These files share one scope, so it is tsc that finds a name that is missing or taken twice.
    files: ["src/attnbook/figures/playground/**"],
    rules: {
      "no-undef": "off",
      "no-redeclare": ["error", { builtinGlobals: false }],
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "What a reader types must stay text.",
        })),
      ],
    },
  },
];
