package main

import (
	"errors"
	"regexp"
	"strconv"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/store"
)

const (
	leastOutput   = 1024 // the tokens that a call must have room for
	bytesPerToken = 4
)

// nextCall is the call that a cap kept back. Its price is what it would likely have cost,
// not the worst case that ooda reserves, so that a stop which came too early shows.
type nextCall struct {
	Left   units.Money `json:"left_usd"`
	Price  units.Money `json:"price_usd"`
	Fitted bool        `json:"fitted"`
}

var answeredTurn = regexp.MustCompile(`(?m)^Turn (\d+): ([1-9]\d*) tokens in .*?, (\d+) out`)

func nextCallOf(p project, change state.ChangeStatus, transcript string) (*nextCall, error) {
	name, data, err := store.ReadConfig(p.dir)
	if err != nil {
		return nil, err
	}
	cfg, _, err := config.Parse(store.ConfigFolder(p.dir), name, data)
	if err != nil || cfg.LLM.Price == nil {
		return nil, err
	}
	home := store.HomeOf(p.dir)
	snapshot, _, err := home.Load()
	record := snapshot.Change(change.ID)
	if record == nil {
		return nil, errors.Join(err, errors.New("the snapshot lacks the change"))
	}
	input, err := nextInput(llm.Open(home.Change(change.ID, store.Transcript), nil), transcript)
	output := min(leastOutput, cfg.LLM.MaxOutputTokens)
	call := nextCall{
		Left:  record.Cap - change.Cost,
		Price: (units.Money(input)*cfg.LLM.Price.Input + units.Money(output)*cfg.LLM.Price.Output) / 1_000_000,
	}
	call.Fitted = call.Price <= call.Left
	return &call, err
}

// nextInput estimates the next prompt's tokens: the last call's, as the server counted them, and the results since.
func nextInput(conversation *llm.Conversation, transcript string) (int, error) {
	turns := answeredTurn.FindAllStringSubmatch(transcript, -1)
	if len(turns) == 0 {
		return len(transcript) / bytesPerToken, nil
	}
	number := func(group int) int {
		n, _ := strconv.Atoi(turns[len(turns)-1][group]) // it is digits
		return n
	}
	for call, size := 0, 0; ; call++ {
		result, found, err := conversation.Result(number(1), call)
		if err != nil || !found {
			return number(2) + number(3) + size/bytesPerToken, err
		}
		size += len(result.Text)
	}
}
