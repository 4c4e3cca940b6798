import { useState } from "preact/hooks";
import type { Session } from "../../src/protocol/console.ts";
import { apiKey } from "./api.ts";
import { Header } from "./components/header.tsx";
import { Empty, Loaded } from "./components/loaded.tsx";
import { Page } from "./components/page.tsx";
import { Playground } from "./playground/playground.tsx";
import { type Chat, useChat } from "./playground/use-chat.ts";
import { type HashRoute, useRoute } from "./route.ts";
import { useLoad } from "./use-load.ts";
import { Conversations } from "./views/conversations.tsx";
import { Find } from "./views/find.tsx";
import { Responses } from "./views/responses.tsx";
import { SignIn } from "./views/sign-in.tsx";
import { Thread } from "./views/thread.tsx";
import { Trace } from "./views/trace.tsx";
import { Traces } from "./views/traces.tsx";
import { Workers } from "./views/workers.tsx";

export function App() {
  // Remount everything when the API key changes, so that no tenant sees the previous one's state.
  const [generation, setGeneration] = useState(0);
  return <Console key={generation} onKeyChanged={() => setGeneration(generation + 1)} />;
}

function Console({ onKeyChanged }: { onKeyChanged(): void }) {
  const session = useLoad<Session>("api/session");
  const route = useRoute();
  const chat = useChat();

  if (session.error?.status === 401) return <SignIn onSignIn={onKeyChanged} />;

  function signOut(): void {
    apiKey.forget();
    onKeyChanged();
  }
  return (
    <>
      <Header view={route.view} session={session.data} onSignOut={signOut} />
      <main>
        <Loaded load={session}>
          {(data) => <View route={route} session={data} chat={chat} />}
        </Loaded>
      </main>
    </>
  );
}

function View({ route, session, chat }: { route: HashRoute; session: Session; chat: Chat }) {
  const { view, id, query } = route;
  switch (view) {
    case "responses":
      return id ? <Thread view={view} id={id} query={query} /> : <Responses query={query} />;
    case "conversations":
      return id ? <Thread view={view} id={id} query={query} /> : <Conversations query={query} />;
    case "traces":
      return id ? <Trace id={id} /> : <Traces query={query} session={session} />;
    case "find":
      return <Find id={id ?? ""} />;
    case "workers":
      return <Workers />;
    case "playground":
      return <Playground chat={chat} />;
    default:
      return (
        <Page title="Not found">
          <Empty title="The console has no such page">Choose one from the top of this one.</Empty>
        </Page>
      );
  }
}
