- id: promptflight
  name: promptflight
  description: Finds what breaks the prompt cache, and prompts that come near a price tier.
  entry: promptflight check --force-exclude
  language: python
  # Python, notebooks, and every kind of file that a prompt or a template is kept in.
  files: (?i)\.(pyw?|ipynb|j2|jinja2?|mustache|hbs|handlebars|prompty?|tmpl|tpl|template|md|txt|xml|ya?ml|json|toml)$
  # One process: each run reads the project around the files that it is given.
  require_serial: true
  minimum_pre_commit_version: "3.2.0"
