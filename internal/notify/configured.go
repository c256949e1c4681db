package notify

import (
	"cmp"
	"context"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/secrets"
)

// Target is one place that messages go to.
type Target struct {
	Name string
	// Unusable says why nothing can be sent, such as an unset variable.
	Unusable error
	send     func(context.Context, Message) error
}

// Send makes one attempt to deliver a message.
func (t Target) Send(ctx context.Context, msg Message) error {
	if t.Unusable != nil {
		return t.Unusable
	}
	return t.send(ctx, msg)
}

// Configured returns the targets that the config turns on.
func Configured(cfg config.Notifications, vault *secrets.Vault) []Target {
	var targets []Target
	if cfg.Webhook.URL != "" {
		url, err := vault.Resolve("notifications.webhook.url", cfg.Webhook.URL)
		targets = append(targets, Target{"webhook", err, func(ctx context.Context, msg Message) error {
			return sendWebhook(ctx, url, msg)
		}})
	}
	if t := cfg.Telegram; t.Enabled {
		token, tokenErr := vault.Resolve("notifications.telegram.bot_token", t.BotToken)
		chat, chatErr := t.ChatID, error(nil)
		if strings.HasPrefix(chat, "$") {
			chat, chatErr = vault.Resolve("notifications.telegram.chat_id", config.Ref(chat))
		}
		targets = append(targets, Target{"telegram", cmp.Or(tokenErr, chatErr), func(ctx context.Context, msg Message) error {
			return sendTelegram(ctx, t.BaseURL, token, chat, msg)
		}})
	}
	return targets
}
