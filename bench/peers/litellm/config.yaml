# LiteLLM as `npm run bench:proxy` runs it: with its production settings, and with no database.
model_list:
  - model_name: gpt-4o
    litellm_params:
      model: openai/gpt-4o
      api_base: os.environ/STAND_IN_URL
      api_key: os.environ/STAND_IN_KEY

router_settings:
  routing_strategy: simple-shuffle
  # The budgets of keys, and `max_budget`, need the database. Each worker counts this budget in its own memory.
  provider_budget_config:
    openai:
      budget_limit: 10000
      time_period: 30d

litellm_settings:
  callbacks: spend_log.spend_log
  request_timeout: 600
  set_verbose: false
  json_logs: true
  telemetry: false

general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY
