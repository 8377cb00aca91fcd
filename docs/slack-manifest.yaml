# For Socket Mode, use this as it is. For HTTP, set socket_mode_enabled to false and fill in the
# two addresses that are commented out. See slack.md.
display_information:
  name: whyerr
  description: The cause and the fix of an error, with citations
features:
  bot_user:
    display_name: whyerr
  slash_commands:
    - command: /whyerr
      description: Explain an error
      usage_hint: "[repo:owner/name] a question, or a pasted error"
      should_escape: false
      # url: https://whyerr.example.com/slack/events
  shortcuts:
    - name: Explain this error
      type: message
      callback_id: explain_error
      description: Privately look up the error in this message
    - name: Save as our fix
      type: message
      callback_id: save_fix
      description: Keep this message as the fix of an error
oauth_config:
  scopes:
    bot: [commands, "files:read"]
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
    # request_url: https://whyerr.example.com/slack/events
