// Package notify sends a short message to a webhook that Slack or Discord
// serves, or to Telegram. Each call is one attempt at one target. Its error is
// a *fault.Final, a *fault.Wait or worth a quick retry, and never holds the
// URL or the token, which are credentials.
package notify

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/secrets"
)

// Limits in bytes. Together they stay under Discord's 2,000 characters, the
// tightest of the three.
const (
	maxProject = 80
	maxTitle   = 200
	maxBody    = 1300
	maxURL     = 300
)

// Message is one event. Its text may come from anyone: it is shown as it is,
// and mentions nobody.
type Message struct {
	Project, Title, Body string
	URL                  string // a link of our own making; optional
	Console              string // the message's page there; optional
	Repeat               bool   // an earlier copy may have arrived
}

// webhookPayload says everything twice: Slack and Discord each ignore the
// other's fields.
type webhookPayload struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`

	Content         string `json:"content"`
	AllowedMentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
}

var (
	slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// Discord ends a code block at any three backticks, however it was opened.
	discordCode = strings.NewReplacer("`", "'")
)

// sendWebhook posts msg to a Slack or Discord webhook, or one like them.
func sendWebhook(ctx context.Context, webhookURL string, msg Message) error {
	payload := webhookPayload{
		Text:    slackText.Replace(msg.text() + msg.links("\n", "")),
		Content: "```text\n" + discordCode.Replace(msg.text()) + "\n```" + msg.links("\n<", ">"),
	}
	if u, err := url.Parse(webhookURL); err == nil && strings.HasPrefix(u.Path, "/api/webhooks/") { // Discord's
		query := u.Query()
		query.Set("wait", "true") // or it answers 204 for a message that it did not save
		u.RawQuery = query.Encode()
		webhookURL = u.String()
	}
	return endpoint{name: "the webhook", keys: "notifications.webhook.url", url: webhookURL}.post(ctx, payload)
}

type telegramPayload struct {
	Chat        string `json:"chat_id"`
	Text        string `json:"text"` // with no parse_mode, markup is only text
	LinkPreview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

// sendTelegram sends msg to a chat as a bot.
func sendTelegram(ctx context.Context, baseURL, token, chat string, msg Message) error {
	payload := telegramPayload{Chat: chat, Text: msg.text() + msg.links("\n", "")}
	payload.LinkPreview.Disabled = true
	telegram := endpoint{
		name: "Telegram",
		keys: "bot_token and chat_id in notifications.telegram, and that the bot is in the chat",
		url:  strings.TrimRight(baseURL, "/") + "/bot" + url.PathEscape(token) + "/sendMessage",
	}
	err := telegram.post(ctx, payload)
	if moved, ok := errors.AsType[movedError](err); ok {
		payload.Chat = strconv.FormatInt(moved.chat, 10)
		return telegram.post(ctx, payload)
	}
	return err
}

// Heartbeat fetches the address by which a monitor knows that ooda is alive, if the config has one.
func Heartbeat(ctx context.Context, cfg config.Notifications, vault *secrets.Vault) error {
	const key = "notifications.heartbeat_url"
	if cfg.HeartbeatURL == "" {
		return nil
	}
	address, err := vault.Resolve(key, cfg.HeartbeatURL)
	if err != nil {
		return err
	}
	return endpoint{name: "the monitor", keys: key, url: address}.send(ctx, http.MethodGet, nil)
}

func (m Message) text() string {
	project := plain.Line(plain.BreakLinks(cmp.Or(m.Project, "ooda")), maxProject)
	title := plain.Line(plain.BreakLinks(m.Title), maxTitle)
	if m.Repeat {
		title += " (possibly a repeat)"
	}
	return strings.TrimSpace("[" + project + "] " + title + "\n" + plain.Clip(plain.BreakLinks(m.Body), maxBody-len(link(m.Console, "\n<", ">"))))
}

func (m Message) links(before, after string) string {
	return link(m.URL, before, after) + link(m.Console, before, after)
}

// link wraps an address, or leaves out one that is more than a plain web address.
func link(address, before, after string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil ||
		len(address) > maxURL || strings.ContainsAny(address, " <>`|@") || plain.Text(address) != address {
		return ""
	}
	return before + address + after
}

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
