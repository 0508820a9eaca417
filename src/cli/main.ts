#!/usr/bin/env node
import { Command } from 'commander';

declare const DROVER_VERSION: string;

await new Command('drover').version(DROVER_VERSION).parseAsync();
