import js from "@eslint/js";
import globals from "globals";

const WEB = "dashboard/handspan_dashboard/web";
const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  { ignores: ["**/.*/", "build/", "dist/", "interop/", "tests/"] },
  {
    files: [`${WEB}/**/*.js`],
    languageOptions: { globals: globals.browser },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-unused-vars": ["error", { varsIgnorePattern: "^_", argsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Trace text stays text: build with h()." })),
      ],
    },
  },
];
