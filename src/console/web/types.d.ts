// The API's JSON. `npm run types` generates `openapi` from docs/openapi.json; here its types get the console's names.

import type * as api from 'openapi'

export type * from 'openapi'

type Json<T> = T extends { content: { 'application/json': infer Value } } ? Value : never

type Success<Responses> = Responses[Exclude<keyof Responses, '4XX' | 'default'>]

/** What an RPC answers: `Answer<'Play_GetPlaythrough'>`. */
export type Answer<Rpc extends keyof api.operations> = Json<Success<api.operations[Rpc]['responses']>>

/** What an RPC takes. */
export type Body<Rpc extends keyof api.operations> = Loose<Json<api.operations[Rpc]['requestBody']>>

/** A message as a request holds it: any member may be left out, at any depth. */
export type Loose<T> = T extends unknown[]
  ? Loose<T[number]>[]
  : T extends object
    ? { [K in keyof T]?: Loose<T[K]> }
    : T

/** A message that the console also makes itself, with at least these members. */
type With<T, Keys extends keyof T> = Pick<T, Keys> & Partial<T>

export type Named = Pick<api.CharacterSummary, 'id' | 'name'>
export type BookSummary = api.WorldBookSummary
export type ImportedFile = Answer<'Resources_ImportFile'>
export type Placement = Partial<Omit<api.PersonaPlacement, 'position' | 'role'> & { position: string; role: string }>
export type ConnectionSettings = Loose<api.ConnectionSettings>

export type Playthrough = api.PlaythroughInfo
export type Settings = api.PlaythroughSettings
export type CastMember = With<api.CastMember, 'characterId' | 'muted'>
export type Cast = Partial<Omit<api.Cast, 'members'>> & { members: CastMember[] }
export type Send = Body<'Play_SendTurn'>
export type Story = Answer<'Play_GetPlaythrough'>
export type Turn = api.StoryTurn
export type Message = api.ChatMessage
export type StoryUpdate = {
  changed?: api.PlaythroughChange
  event?: Partial<api.WatchSessionResponse>
}

export type Preview = Answer<'Assemblies_PreviewPlaythrough'>
export type Layout = Pick<Preview, 'sections' | 'slots' | 'tokens' | 'tokenRoom' | 'trimmed'>
export type Findings = Pick<Preview, 'worldBooks' | 'diagnostics' | 'renderings'>
export type Section = api.AssemblySection
export type Source = api.SectionSource
export type Decision = api.EntryDecision
export type RecordRow = api.AssemblyRow
export type SentRequest = Answer<'Assemblies_GetSentRequest'>

export type Fingerprint = api.TemplateFingerprint
export type Catalog = api.GetCatalogResponse

// A preset's own JSON, which the API passes on without describing it.

export interface TemplateBinding extends Fingerprint {
  mode: string
  automatic?: boolean
  contentSnapshot?: string
  config?: object
  failurePolicy?: string
}
